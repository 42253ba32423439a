"""A study, aligned once, then segmented and measured as often as its regions change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Mask, regridded
from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.core.options import Options, Request
from GliomaGraderLib.core.vocabulary import TUMOUR_ROLES, Origin, Progress, Role, silent
from GliomaGraderLib.features.feature_set import FeatureSet
from GliomaGraderLib.grading.gate import Needs, Submission, Verdict, verdict_on
from GliomaGraderLib.grading.patient_facts import PatientFacts, patient_facts
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.regions import Sampler
from GliomaGraderLib.preprocessing.alignment import AlignedStudy, read_and_align
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter, WhiteMatterFinder
from GliomaGraderLib.segmentation.automatic import automatic
from GliomaGraderLib.segmentation.completion import completed
from GliomaGraderLib.segmentation.dispute import Dispute, dispute_over
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation
from GliomaGraderLib.segmentation.placement import drawing_for

_NONE_FOUND = (
    "No tumour was found automatically. That does not make the scan normal: if you see a lesion, "
    "draw an ROI around it."
)


@dataclass(frozen=True, kw_only=True)
class Examination:
    """A study before any model has seen it."""

    evidence: Evidence
    options: Options
    facts: PatientFacts
    drawing: Drawing | None
    case: Case | None  # None if there is no tumour to measure
    dispute: Dispute | None
    other_regions: dict[str, Measurements]

    @property
    def aligned(self) -> AlignedStudy:
        return self.evidence.aligned

    @property
    def why_no_case(self) -> str:
        if self.drawing is not None:
            return "The mask holds no tumour segment."
        slab = self.evidence.review.coverage_gaps.get(self.aligned.study.reference)
        return self.evidence.network_obstacle or slab or _NONE_FOUND

    def verdict(self, needs: Needs) -> Verdict:
        if self.case is None:
            return Verdict(self.why_no_case, ())
        return verdict_on(Submission(self.evidence, self.case.segmentation, needs), self.options)

    def roi_is_sound(self) -> bool:
        """Whatever a model needs: a series that it lacks says nothing against the ROI."""
        return not self.verdict(Needs((), enhancement=False, user="The ROI")).reason

    def case_for(self, features: FeatureSet) -> Case:
        """The case, if these features may be computed from it."""
        needs = Needs(features.required_series, features.needs_enhancement, "This method")
        if (reason := self.verdict(needs).reason) or self.case is None:
            raise InputError(reason)
        return self.case


def examine(request: Request, progress: Progress = silent) -> Examination:
    """Read, align, segment and measure a study once."""
    aligned = read_and_align(request.images, progress, needs_mask=request.options.uses_folder_mask)
    return Examiner(aligned, progress).examine(request.options)


class Examiner:
    """Keeps the evidence of an aligned study, which an edited ROI does not change."""

    def __init__(self, aligned: AlignedStudy, progress: Progress = silent) -> None:
        self.aligned = aligned
        self.evidence = Evidence(aligned, progress)
        self._white_matter_finder = WhiteMatterFinder(self.evidence.review)
        self._progress = progress

    def examine(self, options: Options) -> Examination:
        drawing = drawing_for(self.aligned, options)
        segmentation = self._segmentation(drawing, no_enhancement=options.no_enhancement)
        self._progress(0.8, "Measuring")
        facts = patient_facts(self.aligned, options)
        white = self._white_matter(drawing, segmentation)
        other_regions = {}
        if drawing is not None and (extra := dict(_extra_segments(drawing))):
            sampler = Sampler(self.evidence, drawing.grid, white)
            other_regions = sampler.measure(extra, facts.interval_s)
        case = dispute = None
        if segmentation is not None:
            case = Case(
                self.evidence, segmentation, white, facts.age_years, facts.sex, facts.interval_s
            )
            dispute = dispute_over(segmentation, self.evidence)
        return Examination(
            evidence=self.evidence,
            options=options,
            facts=facts,
            drawing=drawing,
            case=case,
            dispute=dispute,
            other_regions=other_regions,
        )

    def white_matter_before_outlining(self) -> WhiteMatter:
        return self._white_matter(None, None)

    def _segmentation(
        self, drawing: Drawing | None, *, no_enhancement: bool
    ) -> Segmentation | None:
        if drawing is None:
            return automatic(self.evidence, no_enhancement=no_enhancement)
        if not drawing.union(*TUMOUR_ROLES).any():
            return None
        found = completed(drawing, self.evidence, no_enhancement=no_enhancement)
        still_automatic = drawing.automatic and found.origin != Origin.CORRECTED
        origin = Origin.AUTOMATIC if still_automatic else found.origin
        return replace(found, origin=origin, reviewed=drawing.reviewed)

    def _white_matter(
        self, drawing: Drawing | None, segmentation: Segmentation | None
    ) -> WhiteMatter:
        finder = self._white_matter_finder
        if drawing is not None and (reference := drawing.union(Role.REFERENCE)).any():
            return finder.drawn(reference, drawing.grid)
        if segmentation is None:
            return finder.find(np.zeros(finder.grid.shape, bool))
        return finder.find(regridded(segmentation.outline, segmentation.grid, finder.grid))


def _extra_segments(drawing: Drawing) -> Iterator[tuple[str, Mask]]:
    extra = [segment for segment in drawing.segments if segment.role not in TUMOUR_ROLES]
    for number, segment in enumerate(extra):
        repeats = sum(earlier.name == segment.name for earlier in extra[:number])
        yield f"{segment.name} ({repeats + 1})" if repeats else segment.name, segment.mask
