"""What a study's images say about its tumour, whatever was drawn. All is on the working grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, resample
from GliomaGraderLib.core.vocabulary import SERIES_TITLES, Progress, silent
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.anatomy import Anatomy, find_anatomy
from GliomaGraderLib.networks.inputs import Scaled
from GliomaGraderLib.networks.tumour import ENHANCING, WHOLE, TumourMap, find_tumour
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.series_review import SeriesReview
from GliomaGraderLib.segmentation.bright_lesion import bright_lesion
from GliomaGraderLib.segmentation.subtraction import Subtraction, subtracted

LEAST_SHARE_ON_LESION = 0.4  # of an ROI; a generous outline has more, a misplaced one less
_LESION_SERIES = ("flair", "t2", "adc")  # a glioma is bright on each; the best first
_PURE_FLUID_PERCENTILES = {"t1": 25, "t1c": 25, "t2": 75}
_FLUID = 2.6  # of the brain's median: on T2 and ADC, fluid is brighter still than tumour


@dataclass(frozen=True, eq=False)
class Sighting:
    """The lesion that an ROI touches."""

    roi: Mask
    lesion: Mask
    by_network: bool

    @property
    def share_on_lesion(self) -> float:
        return float(self.lesion[self.roi].mean()) if self.roi.any() else 0.0

    @cached_property
    def near_roi(self) -> Mask:
        """With a margin for an outline that is drawn tightly."""
        return np.asarray(ndimage.maximum_filter(self.roi, 3))


class Evidence:
    """Kept while an ROI is edited, since the images do not change."""

    def __init__(self, aligned: AlignedStudy, progress: Progress = silent) -> None:
        self.aligned = aligned
        self.grid = aligned.working_grid
        self.review = SeriesReview(aligned)
        self._progress = progress

    @cached_property
    def series(self) -> dict[str, Scaled]:
        names = [name for name in inputs.NETWORK_SERIES if name in self.review.usable]
        working = {name: self.aligned.working(name) for name in names}
        return inputs.scaled(working, self.aligned.working_brain)

    @property
    def network_obstacle(self) -> str | None:
        """Why the tumour network cannot be used on this study."""
        aligned = self.aligned
        if not (aligned.shows_brain or (aligned.trust_series and aligned.brain.found)):
            return f"No brain was recognised in the {SERIES_TITLES[aligned.study.reference]}."
        if "flair" not in aligned.study.series:
            return "Finding the tumour needs a FLAIR."
        return self.review.why_unusable("flair")

    @cached_property
    def tumour(self) -> TumourMap | None:
        if self.network_obstacle:
            return None
        self._progress(0.55, "Finding the tumour")
        return find_tumour(self.series, self.aligned.working_brain, self.grid)

    @cached_property
    def anatomy(self) -> Anatomy:
        series = {name: one.values for name, one in self.series.items() if name != "t2"}
        return find_anatomy(series, self.aligned.working_brain, self.grid)

    @cached_property
    def subtraction(self) -> Subtraction | None:
        """None without a T1c that can be believed."""
        if "t1c" not in self.series:
            return None
        return subtracted(self.series, self.aligned.working_brain, self.grid)

    @cached_property
    def network_lesions(self) -> Mask:
        return self.tumour.lesions > 0 if self.tumour else np.zeros(self.grid.shape, bool)

    @cached_property
    def network_enhancement(self) -> Mask:
        if self.tumour is None:
            return np.zeros(self.grid.shape, bool)
        return self.network_lesions & (self.tumour.logits[ENHANCING] > 0)

    @cached_property
    def _network_parts(self) -> Array:
        """All that the network marks, however unsure, numbered from 1."""
        assert self.tumour is not None
        return np.asarray(ndimage.label(self.tumour.logits[WHOLE] > 0)[0])

    def ventricle_level(self, name: str) -> float | None:
        """The signal of their fluid on that series, clear of their walls and plexus."""
        anatomy = self.anatomy
        inside = anatomy.structures == inputs.STRUCTURES.index("ventricle")
        values = resample(self.aligned.images[name], anatomy.grid, nearest=True)[inside]
        if not self.aligned.shows_brain or not (values > 0).any():
            return None
        return float(np.percentile(values[values > 0], _PURE_FLUID_PERCENTILES[name]))

    def sighting(self, roi: Mask) -> Sighting | None:
        """The network's, if it sees the ROI as tumour, or else the images'; None if neither can."""
        if self.tumour is not None:
            parts = self._network_parts
            touched = np.bincount(parts[roi], minlength=parts.max() + 1) > 0
            touched[0] = False
            seen = Sighting(roi, touched[parts], True)
            if seen.share_on_lesion >= LEAST_SHARE_ON_LESION:
                return seen
        name = next((name for name in _LESION_SERIES if name in self.review.usable), None)
        if name is None:
            return None
        brain = self.aligned.working_brain
        series = self.aligned.scaled(name)
        tissue = brain if name == "flair" else brain & (series.values < _FLUID * series.median)
        enhancing = self.subtraction.sure if self.subtraction else np.zeros_like(brain)
        return Sighting(roi, bright_lesion(series, roi, tissue, enhancing), False)

    def enhancement_of(self, seen: Sighting) -> Mask:
        """Within that lesion, by the witness that saw it."""
        if seen.by_network or self.subtraction is None:
            return self.network_enhancement & seen.lesion
        return self.subtraction.sure & seen.lesion

    def taken_in(self, mask: Mask, grid: Grid) -> Mask:
        """A mask from another grid, on the working grid."""
        taken = np.zeros(self.grid.shape, bool)
        box = self.grid.box_around(grid.corners_mm())
        if taken[box].size:
            taken[box] = resample(grid.image(mask), self.grid.cropped(box), nearest=True)
        return taken

    def given_out(self, mask: Mask, grid: Grid) -> Mask:
        """A mask of the working grid, on another, without its steps."""
        return resample(self.grid.image(mask), grid) > 0.5

    def ml(self, mask: Mask) -> float:
        return float(np.count_nonzero(mask) * self.grid.voxel_ml)
