"""Reasons not to give a grade, and doubts that come with one."""

from collections.abc import Iterable, Iterator

import numpy as np

from GliomaGraderLib.core.geometry import bounding_box
from GliomaGraderLib.core.vocabulary import LABELS, SERIES_TITLES, Role
from GliomaGraderLib.features.feature_set import FeatureSet
from GliomaGraderLib.grading import series_checks
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.enhancement import sequences_differ
from GliomaGraderLib.preprocessing.adc_calibration import PLAUSIBLE_BRAIN
from GliomaGraderLib.preprocessing.alignment import AlignedStudy

MIN_COVERAGE = 0.75  # of the brain; a tumour could lie in what a thinner slab leaves out
_LEAST_SHARE_IN_BRAIN = 0.6  # of an ROI; a tumour at the surface may overhang the brain's outline
_USUAL_TOP_B_VALUE = (700, 1500)  # ADC falls as b rises, and reference values are for 1000
_NOTED_VALID_ADC = 0.98  # a few voxels at the edge of a map are always invalid


def missing_series(aligned: AlignedStudy, needed: Iterable[str], user: str) -> str | None:
    for name in needed:
        title = SERIES_TITLES[name]
        if name in aligned.unaligned:
            return f"Aligning the {title} failed; check that it is this patient's {title}."
        if name not in aligned.images:
            return f"{user} needs {'an ADC map or a DWI' if name == 'adc' else f'a {title}'}."
    return None


def confused_series(aligned: AlignedStudy) -> str | None:
    """A mix-up that spoils the study whatever was drawn."""
    standard = aligned.standard_series()
    # A phantom of two grey values looks alike in every series.
    compared = {n: v for n, v in standard.items() if aligned.has_anatomy or n in ("t1", "t1c")}
    if same := series_checks.same_image(compared, aligned.working_brain):
        return same
    if aligned.trust_series or not aligned.has_anatomy:
        return None
    return series_checks.swapped({name: aligned.looks(name) for name in standard})


def network_obstacle(aligned: AlignedStudy) -> str | None:
    """Why the tumour network cannot be trusted on this study."""
    if aligned.study.reference == "t1c" and not aligned.trust_series and not aligned.has_anatomy:
        return "No brain was recognised in the T1c."
    if missing := missing_series(aligned, ("t1c", "flair"), "Finding the tumour"):
        return missing
    if not aligned.brain.found:
        return "The brain could not be outlined in the T1c."
    if (covered := aligned.motions["flair"].overlap) < MIN_COVERAGE:
        return f"The FLAIR covers only {covered:.0%} of the brain."
    if confused := confused_series(aligned):
        return confused
    return next(filter(None, (misnamed(aligned, name) for name in ("t1c", "flair"))), None)


def misnamed(aligned: AlignedStudy, name: str) -> str | None:
    if aligned.trust_series or not aligned.has_anatomy:
        return None
    return series_checks.misnamed(name, aligned.looks(name))


def fit_for_network(aligned: AlignedStudy, name: str) -> bool:
    """T1 and T2 are optional, so a doubtful one is better left out."""
    if name in ("t1c", "flair"):
        return True
    return aligned.motions[name].overlap >= MIN_COVERAGE and not misnamed(aligned, name)


def roi_obstacle(case: Case) -> str | None:
    aligned = case.aligned
    segmentation = case.segmentation
    whole = case.masks["whole"]
    if (
        aligned.has_anatomy
        and (share := aligned.brain.on(segmentation.grid)[whole].mean()) < _LEAST_SHARE_IN_BRAIN
    ):
        return f"Only {share:.0%} of the ROI lies in the brain: it does not belong to these images."
    return segmentation.obstacle


def undrawn_part(case: Case, features: FeatureSet, network_obstacle: str | None) -> str | None:
    """What was not drawn, matters to these features, and could not be looked for."""
    segmentation = case.segmentation
    if not features.needs_enhancement:
        return None
    if not segmentation.enhancement_known:
        cause = network_obstacle or "No tumour was recognised inside the ROI."
        return (
            "The ROI has no enhancing segment and none could be looked for: draw one, or state "
            f"that there is no enhancement. {cause}"
        )
    present = np.bincount(segmentation.labels.ravel(), minlength=4) > 0
    mass_only = present[LABELS[Role.ENHANCING]] and not present[LABELS[Role.OEDEMA]]
    if mass_only and case.aligned.has_anatomy and network_obstacle:
        return f"The ROI has no oedema segment and none could be looked for. {network_obstacle}"
    return None


def study_warnings(aligned: AlignedStudy) -> Iterator[str]:
    yield from aligned.study.warnings
    for name, motion in aligned.motions.items():
        title = SERIES_TITLES[name]
        if not motion.converged:
            yield f"Aligning the {title} failed, so it was not used."
        elif motion.moves:
            moved = f"{motion.shift_mm:.1f} mm and {motion.rotation_degrees:.1f}°"
            yield f"The {title} was moved by {moved} to align it."
    yield from filter(None, (misnamed(aligned, name) for name in aligned.standard_series()))
    if {"t1", "t1c"} <= set(aligned.images) and (how := sequences_differ(aligned)):
        yield f"T1 and T1c seem to be different sequences ({how}): enhancement is approximate."
    b_values = aligned.study.series["adc"].b_values if "adc" in aligned.images else None
    if b_values and not _USUAL_TOP_B_VALUE[0] <= max(b_values) <= _USUAL_TOP_B_VALUE[1]:
        yield f"ADC was fitted up to b = {max(b_values):g}; reference values are for b = 1000."


def case_warnings(case: Case) -> Iterator[str]:
    yield from case.segmentation.notes
    whole = case.regions["whole"]
    levels = case.white_matter.levels
    if (whole["lesions"] or 0) > 1:
        yield f"There are {whole['lesions']} separate lesions; they are measured together."
    if (valid := whole["adc"]["valid_fraction"]) is not None and valid < _NOTED_VALID_ADC:
        yield f"{1 - valid:.0%} of the tumour has no valid ADC and is left out of its statistics."
    if "adc" in levels and not PLAUSIBLE_BRAIN[0] < levels["adc"] < PLAUSIBLE_BRAIN[1]:
        yield (
            f"White matter has an implausible ADC of {levels['adc']:.3g}: check unit and b-values."
        )
    if case.aligned.study.reference != "adc" and not case.aligned.has_anatomy:
        yield "No real brain was recognised, so the ROI could not be checked against the images."
    if not levels:
        yield "No normal white matter was found, so there is no relative enhancement or ADC ratio."
    if _reaches_edge(case):
        yield "The tumour reaches the edge of the scan, so it may be larger than measured."


def _reaches_edge(case: Case) -> bool:
    tight = case.segmentation.grid.cropped(bounding_box(case.masks["whole"]))
    scan = case.aligned.reference_grid
    indices = scan.indices_kji(tight.points_mm(np.outer((0, 1), np.subtract(tight.shape, 1))))
    return bool((indices < 0.5).any() or (indices > np.subtract(scan.shape, 1.5)).any())
