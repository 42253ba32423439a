"""The reference of the ADC ratios and of the T2-FLAIR mismatch."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Mask, regridded, resample
from GliomaGraderLib.measurements.location import sample_mm
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation

_TUMOUR_MARGIN_VOXELS = 2  # of 3 mm
_FLUID_PERCENTILE = 80  # on ADC and T2, the brightest fifth of a hemisphere is fluid
_LEAST_REFERENCE_ML = 50


class OppositeHemisphere:
    """The brain outside the tumour, in the hemisphere that holds less of it."""

    def __init__(self, segmentation: Segmentation, evidence: Evidence) -> None:
        self._segmentation = segmentation
        self._evidence = evidence
        self._grid = evidence.aligned.brain.grid

    def level(self, name: str) -> float | None:
        """The series' median there, without its brightest fifth."""
        aligned = self._evidence.aligned
        if name not in aligned.images or not aligned.shows_brain:
            return None
        values = resample(aligned.images[name], self._grid, nearest=True)[self._mask]
        values = values[values > 0]
        if values.size * self._grid.voxel_ml < _LEAST_REFERENCE_ML:
            return None
        return float(np.median(values[values <= np.percentile(values, _FLUID_PERCENTILE)]))

    @cached_property
    def _mask(self) -> Mask:
        outline, grid = self._segmentation.outline, self._segmentation.grid
        is_left = self._evidence.anatomy.is_left
        tumour = regridded(outline, grid, self._grid)
        near = ndimage.binary_dilation(tumour, iterations=_TUMOUR_MARGIN_VOXELS)
        normal: Mask = self._evidence.aligned.brain.mask & ~near
        tumour_is_left = is_left(sample_mm(outline, grid)).mean() > 0.5
        normal[normal] = is_left(self._grid.points_mm(np.argwhere(normal))) != tumour_is_left
        return normal
