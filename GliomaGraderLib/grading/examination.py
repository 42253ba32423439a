"""A study, aligned once, then segmented and measured as often as its regions change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded
from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.core.options import Images, Options
from GliomaGraderLib.core.vocabulary import LABELS, TUMOUR_ROLES, Progress, Role, silent
from GliomaGraderLib.features.feature_set import FeatureSet
from GliomaGraderLib.grading import checks, provenance
from GliomaGraderLib.grading.provenance import Facts
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.regions import Sampler, tumour_regions
from GliomaGraderLib.networks.tumour import TumourMap, find_tumour
from GliomaGraderLib.preprocessing.alignment import AlignedStudy, align
from GliomaGraderLib.preprocessing.loading import load_study
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter, WhiteMatterFinder
from GliomaGraderLib.segmentation import completion
from GliomaGraderLib.segmentation.completion import Segmentation


@dataclass(frozen=True)
class Examination:
    """A study before any model has seen it."""

    case: Case | None  # None if there is nothing to measure
    obstacle: str | None
    drawing: Drawing | None
    facts: Facts
    other_regions: dict[str, Measurements]


class Examiner:
    """Keeps the alignment and the network's opinion, which an edited ROI does not change."""

    def __init__(
        self, images: Images, progress: Progress = silent, *, needs_mask: bool = False
    ) -> None:
        self.progress = progress
        progress(0.05, "Reading the images")
        self.aligned: AlignedStudy = align(
            load_study(images, needs_mask=needs_mask), images, progress
        )

    @cached_property
    def _network_obstacle(self) -> str | None:
        return checks.network_obstacle(self.aligned)

    @cached_property
    def _tumour(self) -> TumourMap | None:
        if self._network_obstacle:
            return None
        self.progress(0.55, "Finding the tumour")
        return find_tumour(
            self.network_series(), self.aligned.working_brain, self.aligned.working_grid
        )

    def network_series(self) -> dict[str, Array]:
        series = self.aligned.standard_series()
        return {name: series[name] for name in series if checks.fit_for_network(self.aligned, name)}

    @cached_property
    def _white_matter(self) -> WhiteMatterFinder:
        return WhiteMatterFinder(self.aligned)

    def examine(self, options: Options) -> Examination:
        aligned, drawing = self.aligned, self._drawing(options)
        segmentation = self._segmentation(drawing, no_enhancement=options.no_enhancement)
        self.progress(0.8, "Measuring")
        facts, white = (
            provenance.patient_facts(aligned, options),
            self._white(drawing, segmentation),
        )
        others = {}
        if drawing is not None and (extra := dict(_extra_segments(drawing))):
            others = Sampler(aligned, drawing.grid, white).measure(extra, facts.interval_s)
        if segmentation is None:
            obstacle = (
                "The mask holds no tumour segment."
                if drawing
                else self._network_obstacle or "No tumour was found."
            )
            return Examination(None, obstacle, drawing, facts, others)
        sampler = Sampler(aligned, segmentation.grid, white)
        masks = tumour_regions(segmentation, sampler)
        regions = sampler.measure(masks, facts.interval_s)
        case = Case(
            aligned,
            segmentation,
            masks,
            regions,
            white,
            facts.age_years,
            facts.sex,
            facts.interval_s,
        )
        return Examination(
            case,
            checks.confused_series(aligned) or checks.roi_obstacle(case),
            drawing,
            facts,
            others,
        )

    def case_for(self, options: Options, features: FeatureSet, *, any_roi: bool = False) -> Case:
        """A case whose features can be computed; with `any_roi`, even from a partial ROI."""
        seen = self.examine(options)
        reason = checks.missing_series(self.aligned, features.required_series, "This method")
        if reason or seen.case is None or (seen.obstacle and not any_roi):
            raise InputError(reason or seen.obstacle)
        if reason := self.incomplete(seen.case, features):
            raise InputError(reason)
        return seen.case

    def incomplete(self, case: Case, features: FeatureSet) -> str | None:
        """What was not drawn, matters to these features, and could not be looked for."""
        segmentation = case.segmentation
        if not features.needs_enhancement:
            return None
        if not segmentation.enhancement_known:
            cause = self._network_obstacle or "No tumour was recognised inside the ROI."
            return (
                "The ROI has no enhancing segment and none could be looked for: draw one, or state "
                f"that there is no enhancement. {cause}"
            )
        present = np.bincount(segmentation.labels.ravel(), minlength=4) > 0
        mass_only = present[LABELS[Role.ENHANCING]] and not present[LABELS[Role.OEDEMA]]
        if mass_only and self.aligned.has_anatomy and self._network_obstacle:
            return (
                "The ROI has no oedema segment and none could be looked for. "
                f"{self._network_obstacle}"
            )
        return None

    def _segmentation(
        self, drawing: Drawing | None, *, no_enhancement: bool
    ) -> Segmentation | None:
        if drawing is None:
            grid = self.aligned.reference_grid
            return (
                completion.automatic(self._tumour, grid, no_enhancement=no_enhancement)
                if self._tumour
                else None
            )
        if not drawing.union(*TUMOUR_ROLES).any():
            return None
        return completion.completed(
            drawing, None if drawing.made else self._tumour, no_enhancement=no_enhancement
        )

    def _white(self, drawing: Drawing | None, segmentation: Segmentation | None) -> WhiteMatter:
        if drawing is not None and (reference := drawing.union(Role.REFERENCE)).any():
            return self._white_matter.drawn(reference, drawing.grid)
        finder = self._white_matter
        if segmentation is None:
            return finder.find(np.zeros(finder.grid.shape, bool))
        return finder.find(regridded(segmentation.labels > 0, segmentation.grid, finder.grid))

    def _drawing(self, options: Options) -> Drawing | None:
        aligned, source = self.aligned, options.mask
        if options.uses_folder_mask:
            source = aligned.study.found_mask
        if source is None:
            if options.labels:
                raise InputError("A label scheme was given without a mask.")
            return None
        drawing = read_drawing(source, options.labels)
        if options.uses_folder_mask:
            drawing = replace(
                drawing, warnings=("The folder's own mask was used.", *drawing.warnings)
            )
        return _in_reference_space(drawing, aligned) if drawing.segments else drawing


def _in_reference_space(drawing: Drawing, aligned: AlignedStudy) -> Drawing:
    """A mask on the lattice of a series that was moved was drawn on it, and moves with it."""
    series, reference = aligned.study.series, aligned.study.reference
    drawn_on = [name for name in series if drawing.grid.shares_lattice(Grid.of(series[name].image))]
    if drawn_on and reference not in drawn_on and aligned.motions[drawn_on[0]].converged:
        drawing = replace(drawing, grid=drawing.grid.moved(aligned.motions[drawn_on[0]].matrix))
    points_mm = drawing.grid.points_mm(np.argwhere(drawing.union(*Role)))
    if (share := aligned.reference_grid.holds(points_mm).mean()) < 0.9:
        raise InputError(
            f"{drawing.name} lies outside {series[reference].name}, which covers only "
            f"{share:.0%} of it."
        )
    if share < 0.995:
        note = f"The images cover only {share:.0%} of the mask."
        drawing = replace(drawing, warnings=(*drawing.warnings, note))
    return drawing


def _extra_segments(drawing: Drawing) -> Iterator[tuple[str, Mask]]:
    extra = [segment for segment in drawing.segments if segment.role not in TUMOUR_ROLES]
    for number, segment in enumerate(extra):
        repeats = sum(earlier.name == segment.name for earlier in extra[:number])
        yield f"{segment.name} ({repeats + 1})" if repeats else segment.name, segment.mask
