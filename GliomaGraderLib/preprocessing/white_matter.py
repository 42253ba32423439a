"""Normal-appearing white matter, the reference for enhancement and for the ADC ratio."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, resample
from GliomaGraderLib.core.provenance import WhiteMatterSource
from GliomaGraderLib.preprocessing.series_review import SeriesReview

_DEPTH_MM = 10  # below the cortex
_TUMOUR_MARGINS_MM = (12, 3)  # clear of infiltration; the second where the first leaves nothing
_SMALLEST_ML = 2  # less gives no steady median
_GUIDES = ("t1", "t1c", "flair", "adc", "t2")  # by how well each tells white matter from grey
# White matter is the brightest tissue on T1, and the darker of the two on the others.
_PERCENTILE_ON_T1 = 80
_PERCENTILE_ON_OTHERS = 35
_TOLERANCE = 0.04  # of that level: well short of the step to grey matter
_LEAST_KEPT_PERCENT = 10  # of the normal tissue, however noisy the scan
_LEAST_SCANNED = 1 / 3  # of the white matter; a series that covers less gets no level


@dataclass(frozen=True)
class WhiteMatter:
    source: WhiteMatterSource
    volume_ml: float
    levels: dict[str, float]  # the median of each series


class WhiteMatterFinder:
    """Samples the series once, so that an edited ROI costs little."""

    def __init__(self, review: SeriesReview) -> None:
        self.aligned = aligned = review.aligned
        # A ratio to these would be a number without a meaning.
        doubted = () if aligned.trust_series else review.identity_doubts
        self._without_level = {*review.without_true_zero, *doubted}
        self.grid = aligned.brain.grid
        brain = aligned.brain.mask
        self.values = {
            name: resample(image, self.grid, nearest=True).astype(np.float32)
            for name, image in aligned.images.items()
            if name != "dynamic"
        }
        depth_mm = ndimage.distance_transform_edt(brain, self.grid.spacing_mm[0])
        self.deep = depth_mm >= min(_DEPTH_MM, depth_mm.max() / 3)
        guides = [name for name in _GUIDES if name in self.values]
        self.guide = next((name for name in guides if name in review.usable), guides[0])
        self.smooth = ndimage.uniform_filter(self.values[self.guide], 3)

    def find(self, tumour: Mask) -> WhiteMatter:
        """Deep tissue, away from the tumour (on `grid`), as bright on T1 as white matter."""
        for margin_mm in _TUMOUR_MARGINS_MM:
            near = ndimage.binary_dilation(
                tumour, iterations=round(margin_mm / self.grid.spacing_mm[0])
            )
            normal = self.deep & ~near & (self.values[self.guide] != 0)
            if normal.sum() * self.grid.voxel_ml >= _SMALLEST_ML:
                break
        else:
            return WhiteMatter(WhiteMatterSource.NONE_FOUND, 0.0, {})
        percentile = _PERCENTILE_ON_T1 if self.guide in ("t1", "t1c") else _PERCENTILE_ON_OTHERS
        level = np.percentile(self.smooth[normal], percentile)
        deviation = np.abs(self.smooth - level)
        normal &= deviation <= max(
            _TOLERANCE * abs(level), np.percentile(deviation[normal], _LEAST_KEPT_PERCENT)
        )
        levels = {name: values[normal] for name, values in self.values.items()}
        return self._white_matter(
            WhiteMatterSource.AUTOMATIC, normal.sum() * self.grid.voxel_ml, levels
        )

    def drawn(self, reference: Mask, grid: Grid) -> WhiteMatter:
        images = self.aligned.images
        levels = {
            name: resample(images[name], grid, nearest=True)[reference] for name in self.values
        }
        return self._white_matter(WhiteMatterSource.DRAWN, reference.sum() * grid.voxel_ml, levels)

    def _white_matter(
        self, source: WhiteMatterSource, volume_ml: float, samples: dict[str, Array]
    ) -> WhiteMatter:
        levels = {
            name: float(np.median(values[values > 0]))
            for name, values in samples.items()
            if name not in self._without_level
            and np.count_nonzero(values > 0) > _LEAST_SCANNED * values.size
        }
        return WhiteMatter(source, round(float(volume_ml), 1), levels)
