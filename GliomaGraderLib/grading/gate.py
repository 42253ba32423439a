"""The one list of checks that every case passes through before any model sees it.

A check gives the reason not to grade, or None. One that cannot run gives a reason too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.core.options import Options
from GliomaGraderLib.core.vocabulary import SERIES_TITLES, Origin
from GliomaGraderLib.measurements.location import sample_mm
from GliomaGraderLib.segmentation.evidence import LEAST_SHARE_ON_LESION, Evidence, Sighting
from GliomaGraderLib.segmentation.parts import Segmentation

_OFFER = "segment the whole tumour (automatically, if you like) to grade it"
_LEAST_SHARE_IN_BRAIN = 0.6  # of an ROI; a tumour at the surface may overhang the brain's outline
# Of its lesion. The network's opinion of a lesion is the surer one, so less is asked by it.
_LEAST_HELD_BY_NETWORK = 0.5
_LEAST_HELD_BY_IMAGES = 0.6
_NOTABLE_ML = 1.0  # of enhancement; less is within the network's own error
_LEAST_TUMOUR_SCANNED = 0.85
# A scan cuts a tumour off if both it and the brain are this wide there, over their widest.
_CUT_TUMOUR = 0.5
_CUT_BRAIN = 0.35


@dataclass(frozen=True)
class Needs:
    """What a model or a feature set asks of a case."""

    series: tuple[str, ...]
    enhancement: bool
    user: str  # who asks, as a sentence begins


@dataclass(frozen=True, eq=False)
class Submission:
    """What the checks look at."""

    evidence: Evidence
    segmentation: Segmentation
    needs: Needs

    @cached_property
    def seen(self) -> Sighting | None:
        outline = self.segmentation.outline
        return self.evidence.sighting(self.evidence.taken_in(outline, self.segmentation.grid))

    @cached_property
    def points_mm(self) -> Array:
        return sample_mm(self.segmentation.outline, self.segmentation.grid)

    @property
    def roi_ml(self) -> float:
        return self.segmentation.ml(self.segmentation.outline)

    @property
    def series(self) -> list[str]:
        """Those of the study that the grade would rest on."""
        aligned = self.evidence.aligned
        outlined_on = ("flair",) if self.segmentation.origin == Origin.AUTOMATIC else ()
        relied_on = (aligned.study.reference, *self.needs.series, *outlined_on)
        return [name for name in aligned.images if name in relied_on]


@dataclass(frozen=True)
class Check:
    run: Callable[[Submission], str | None]
    override: str | None = None  # the option that waives it


@dataclass(frozen=True)
class Verdict:
    reason: str | None  # from the first check that failed
    overridden: tuple[str, ...]  # the reasons of those that were waived


def verdict_on(submission: Submission, options: Options) -> Verdict:
    waivers = {
        "trust_series": submission.evidence.aligned.trust_series,
        "trust_roi": options.trust_roi,
    }
    overridden: list[str] = []
    for check in CHECKS:
        if reason := check.run(submission):
            if not (check.override and waivers[check.override]):
                return Verdict(reason, tuple(overridden))
            overridden.append(reason)
    return Verdict(None, tuple(overridden))


def _shows_a_brain(case: Submission) -> str | None:
    aligned = case.evidence.aligned
    if aligned.shows_brain:
        return None
    return f"No brain was recognised in the {SERIES_TITLES[aligned.study.reference]}."


def _has_its_series(case: Submission) -> str | None:
    aligned = case.evidence.aligned
    for name in case.needs.series:
        if name not in aligned.images:
            wanted = "an ADC map or a DWI" if name == "adc" else f"a {SERIES_TITLES[name]}"
            return aligned.left_out.get(name, f"{case.needs.user} needs {wanted}.")
    return None


def _series_are_what_they_are_said_to_be(case: Submission) -> str | None:
    return next(filter(None, map(case.evidence.review.identity_doubts.get, case.series)), None)


def _series_cover_the_brain(case: Submission) -> str | None:
    """ADC is often scanned as a slab, and need only cover the tumour."""
    anatomical = [name for name in case.series if name != "adc"]
    return next(filter(None, map(case.evidence.review.coverage_gaps.get, anatomical)), None)


def _series_cover_the_tumour(case: Submission) -> str | None:
    review = case.evidence.review
    for name in case.series:
        view = review.views[name]
        title = SERIES_TITLES[name]
        if (share := view.share_of(case.points_mm)) < _LEAST_TUMOUR_SCANNED:
            return f"The {title} covers only {share:.0%} of the tumour."
        tumour_is_cut = view.cuts(case.points_mm) > _CUT_TUMOUR
        if (tumour_is_cut & (view.cuts(review.brain_mm) > _CUT_BRAIN)).any():
            return f"The {title} ends in the middle of the tumour."
    return None


def _roi_has_depth(case: Submission) -> str | None:
    if all(_has_depth(case.segmentation.outline, axis) for axis in range(3)):
        return None
    return f"The ROI is one slice thick: {_OFFER}."


def _has_depth(outline: Mask, axis: int) -> bool:
    planes = np.asarray(outline.any(axis=tuple(other for other in range(3) if other != axis)))
    return bool((planes[1:] & planes[:-1]).any())


def _roi_lies_in_the_brain(case: Submission) -> str | None:
    segmentation = case.segmentation
    share = case.evidence.aligned.brain.on(segmentation.grid)[segmentation.outline].mean()
    if share >= _LEAST_SHARE_IN_BRAIN:
        return None
    return f"Only {share:.0%} of the ROI lies in the brain: it does not belong to these images."


def _roi_lies_on_a_lesion(case: Submission) -> str | None:
    if case.seen is None:
        return "Without a FLAIR, a T2 or an ADC map, the ROI cannot be checked against the images."
    if case.seen.share_on_lesion >= LEAST_SHARE_ON_LESION:
        return None
    return (
        "Most of the ROI lies on brain that looks normal: check that it is this patient's, and "
        "not mirrored."
    )


def _roi_holds_its_lesion(case: Submission) -> str | None:
    if (seen := case.seen) is None:
        return None  # the check before this one has failed
    ml = case.evidence.ml
    least = _LEAST_HELD_BY_NETWORK if seen.by_network else _LEAST_HELD_BY_IMAGES
    holds_most = ml(seen.lesion & seen.near_roi) >= least * ml(seen.lesion)
    if holds_most and not _leaves_out(case.evidence.enhancement_of(seen), seen, case.evidence):
        return None
    return (
        f"The ROI ({case.roi_ml:.1f} mL) is only part of a lesion of about "
        f"{ml(seen.lesion):.0f} mL: {_OFFER}."
    )


def _no_worse_lesion_lies_apart(case: Submission) -> str | None:
    if (seen := case.seen) is None:
        return None
    evidence = case.evidence
    if _leaves_out(evidence.network_enhancement, seen, evidence):
        apart_ml = evidence.ml(evidence.network_enhancement & ~seen.near_roi)
        return f"About {apart_ml:.0f} mL of enhancing tumour lies apart from the ROI: {_OFFER}."
    if (apart_ml := evidence.ml(evidence.network_lesions & ~seen.near_roi)) > case.roi_ml:
        return f"A larger lesion, of about {apart_ml:.0f} mL, lies apart from the ROI: {_OFFER}."
    return None


def _leaves_out(enhancing: Mask, seen: Sighting, evidence: Evidence) -> bool:
    """Experts draw less enhancement than is found at times, but seldom outside their outline."""
    inside_ml = evidence.ml(enhancing & seen.roi)
    return evidence.ml(enhancing & ~seen.roi) > max(_NOTABLE_ML, inside_ml)


def _enhancement_is_known(case: Submission) -> str | None:
    if case.segmentation.enhancement_known or not case.needs.enhancement:
        return None
    return (
        "The ROI has no enhancing segment and none could be looked for: draw one, or state that "
        "there is no enhancement."
    )


CHECKS = (
    Check(_shows_a_brain, "trust_series"),
    Check(_has_its_series),
    Check(_series_are_what_they_are_said_to_be, "trust_series"),
    Check(_series_cover_the_brain, "trust_series"),
    Check(_roi_has_depth, "trust_roi"),
    Check(_roi_lies_in_the_brain, "trust_roi"),
    Check(_series_cover_the_tumour, "trust_series"),
    Check(_roi_lies_on_a_lesion, "trust_roi"),
    Check(_roi_holds_its_lesion, "trust_roi"),
    Check(_no_worse_lesion_lies_apart, "trust_roi"),
    Check(_enhancement_is_known),
)
