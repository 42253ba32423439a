"""A study, aligned once, then segmented and measured as often as its regions change."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Mask, regridded
from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.core.options import Options, Request
from GliomaGraderLib.core.vocabulary import TUMOUR_ROLES, Progress, Role, silent
from GliomaGraderLib.features.feature_set import FeatureSet
from GliomaGraderLib.grading import checks
from GliomaGraderLib.grading.patient_facts import PatientFacts, patient_facts
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.regions import Sampler, tumour_regions
from GliomaGraderLib.networks.tumour import TumourMap, find_tumour
from GliomaGraderLib.preprocessing.alignment import AlignedStudy, read_and_align
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter, WhiteMatterFinder
from GliomaGraderLib.segmentation import completion
from GliomaGraderLib.segmentation.parts import Segmentation
from GliomaGraderLib.segmentation.placement import drawing_for


@dataclass(frozen=True, kw_only=True)
class Examination:
    """A study before any model has seen it."""

    aligned: AlignedStudy
    options: Options
    facts: PatientFacts
    drawing: Drawing | None
    case: Case | None  # None if there is no tumour to measure
    other_regions: dict[str, Measurements]
    obstacle: str | None  # why no model may grade it
    network_obstacle: str | None  # why the tumour network cannot be used

    def case_for(self, features: FeatureSet, *, any_roi: bool = False) -> Case:
        """A case whose features can be computed; with `any_roi`, even from a partial ROI."""
        reason = checks.missing_series(self.aligned, features.required_series, "This method")
        if reason or self.case is None or (self.obstacle and not any_roi):
            raise InputError(reason or self.obstacle)
        if reason := checks.undrawn_part(self.case, features, self.network_obstacle):
            raise InputError(reason)
        return self.case


def examine(request: Request, progress: Progress = silent) -> Examination:
    """Read, align, segment and measure a study once."""
    aligned = read_and_align(request.images, progress, needs_mask=request.options.uses_folder_mask)
    return Examiner(aligned, progress).examine(request.options)


class Examiner:
    """Keeps the network's opinion of an aligned study, which an edited ROI does not change."""

    def __init__(self, aligned: AlignedStudy, progress: Progress = silent) -> None:
        self.aligned = aligned
        self._progress = progress

    def examine(self, options: Options) -> Examination:
        drawing = drawing_for(self.aligned, options)
        segmentation = self._segmentation(drawing, no_enhancement=options.no_enhancement)
        self._progress(0.8, "Measuring")
        facts = patient_facts(self.aligned, options)
        white = self._white_matter(drawing, segmentation)
        other_regions = {}
        if drawing is not None and (extra := dict(_extra_segments(drawing))):
            sampler = Sampler(self.aligned, drawing.grid, white)
            other_regions = sampler.measure(extra, facts.interval_s)
        case = None if segmentation is None else self._measured(segmentation, white, facts)
        return Examination(
            aligned=self.aligned,
            options=options,
            facts=facts,
            drawing=drawing,
            case=case,
            other_regions=other_regions,
            obstacle=self._obstacle(case, drawing),
            network_obstacle=self._network_obstacle,
        )

    def network_series(self) -> dict[str, Array]:
        series = self.aligned.standard_series()
        return {name: series[name] for name in series if checks.fit_for_network(self.aligned, name)}

    @cached_property
    def _network_obstacle(self) -> str | None:
        return checks.network_obstacle(self.aligned)

    @cached_property
    def _tumour(self) -> TumourMap | None:
        if self._network_obstacle:
            return None
        self._progress(0.55, "Finding the tumour")
        return find_tumour(
            self.network_series(), self.aligned.working_brain, self.aligned.working_grid
        )

    @cached_property
    def _white_matter_finder(self) -> WhiteMatterFinder:
        return WhiteMatterFinder(self.aligned)

    def _segmentation(
        self, drawing: Drawing | None, *, no_enhancement: bool
    ) -> Segmentation | None:
        if drawing is None:
            if self._tumour is None:
                return None
            grid = self.aligned.reference_grid
            return completion.automatic(self._tumour, grid, no_enhancement=no_enhancement)
        if not drawing.union(*TUMOUR_ROLES).any():
            return None
        found = None if drawing.began_complete else self._tumour
        return completion.completed(drawing, found, no_enhancement=no_enhancement)

    def _white_matter(
        self, drawing: Drawing | None, segmentation: Segmentation | None
    ) -> WhiteMatter:
        finder = self._white_matter_finder
        if drawing is not None and (reference := drawing.union(Role.REFERENCE)).any():
            return finder.drawn(reference, drawing.grid)
        if segmentation is None:
            return finder.find(np.zeros(finder.grid.shape, bool))
        return finder.find(regridded(segmentation.labels > 0, segmentation.grid, finder.grid))

    def _measured(
        self, segmentation: Segmentation, white: WhiteMatter, facts: PatientFacts
    ) -> Case:
        sampler = Sampler(self.aligned, segmentation.grid, white)
        masks = tumour_regions(segmentation, sampler)
        return Case(
            aligned=self.aligned,
            segmentation=segmentation,
            masks=masks,
            regions=sampler.measure(masks, facts.interval_s),
            white_matter=white,
            age_years=facts.age_years,
            sex=facts.sex,
            interval_s=facts.interval_s,
        )

    def _obstacle(self, case: Case | None, drawing: Drawing | None) -> str | None:
        if case is not None:
            return checks.confused_series(self.aligned) or checks.roi_obstacle(case)
        if drawing is not None:
            return "The mask holds no tumour segment."
        return self._network_obstacle or "No tumour was found."


def _extra_segments(drawing: Drawing) -> Iterator[tuple[str, Mask]]:
    extra = [segment for segment in drawing.segments if segment.role not in TUMOUR_ROLES]
    for number, segment in enumerate(extra):
        repeats = sum(earlier.name == segment.name for earlier in extra[:number])
        yield f"{segment.name} ({repeats + 1})" if repeats else segment.name, segment.mask
