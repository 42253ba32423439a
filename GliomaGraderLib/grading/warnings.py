"""Doubts that should change the reader's trust in a result, whether or not it has a grade."""

from collections.abc import Iterator

import numpy as np

from GliomaGraderLib.core.geometry import bounding_box
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.grading.examination import Examination
from GliomaGraderLib.measurements import location
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.preprocessing.adc_calibration import is_plausible
from GliomaGraderLib.preprocessing.series_review import SeriesReview
from GliomaGraderLib.reporting.comparison import USUAL_TOP_B_VALUE
from GliomaGraderLib.reporting.places import place_words
from GliomaGraderLib.segmentation.dispute import Dispute
from GliomaGraderLib.segmentation.evidence import Evidence

_NOTED_VALID_ADC = 0.9  # some voxels at the edge of a map are always invalid


def warnings_about(examination: Examination) -> Iterator[str]:
    yield from about_series(examination.evidence.review)
    if examination.drawing:
        yield from examination.drawing.warnings
    if examination.case:
        yield from _about_case(examination.case)
    if examination.dispute:
        yield _about_dispute(examination.dispute, examination.evidence)
    yield from examination.facts.warnings


def about_series(review: SeriesReview) -> Iterator[str]:
    aligned = review.aligned
    yield from aligned.study.warnings
    yield from aligned.left_out.values()
    yield from dict.fromkeys(filter(None, map(review.why_unusable, aligned.anatomical_series)))
    if shifted := [SERIES_TITLES[name] for name in review.without_true_zero if "t1" in name]:
        yield (
            f"The intensities of the {' and '.join(shifted)} have no true zero, as after a "
            "z-score, so there is no relative enhancement or slope."
        )
    b_values = aligned.study.series["adc"].b_values if "adc" in aligned.images else None
    if b_values and not USUAL_TOP_B_VALUE[0] <= max(b_values) <= USUAL_TOP_B_VALUE[1]:
        yield f"ADC was fitted up to b = {max(b_values):g}; reference values are for b = 1000."


def _about_case(case: Case) -> Iterator[str]:
    yield from case.segmentation.notes
    whole = case.regions["whole"]
    levels = case.white_matter.levels
    if (valid := whole["adc"]["valid_fraction"]) is not None and valid < _NOTED_VALID_ADC:
        yield f"{1 - valid:.0%} of the tumour has no valid ADC and is left out of its statistics."
    if "adc" in levels and not is_plausible(levels["adc"]):
        yield (
            f"White matter has an implausible ADC of {levels['adc']:.3g}: check unit and b-values."
        )
    if not case.white_matter.volume_ml:
        yield "No normal white matter was found, so there is no relative enhancement or ADC ratio."
    if _reaches_edge(case):
        yield "The tumour reaches the edge of the scan, so it may be larger than measured."


def _about_dispute(dispute: Dispute, evidence: Evidence) -> str:
    points_mm = dispute.centre_mm[None]
    anatomy = evidence.anatomy
    place = place_words(location.side(points_mm, anatomy), location.lobe_shares(points_mm, anatomy))
    position = ", ".join(
        f"{letters[bool(mm > 0)]} {abs(mm):.0f}"
        for letters, mm in zip(("RL", "AP", "IS"), dispute.centre_mm, strict=True)
    )
    what = (
        "that is not marked as enhancing seems to enhance"
        if dispute.images_show_more
        else "that is marked as enhancing does not seem to enhance"
    )
    where = f"in or beside {place} ({position} in Slicer's coordinates)"
    return f"About {dispute.volume_ml:.1f} mL {what}, {where}. Please look there."


def _reaches_edge(case: Case) -> bool:
    tight = case.segmentation.grid.cropped(bounding_box(case.masks["whole"]))
    scan = case.aligned.reference_grid
    indices = scan.indices_kji(tight.points_mm(np.outer((0, 1), np.subtract(tight.shape, 1))))
    return bool((indices < 0.5).any() or (indices > np.subtract(scan.shape, 1.5)).any())
