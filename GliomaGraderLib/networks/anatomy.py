"""The brain's structures and hemispheres, as the anatomy network names them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.runtime import run_network

_LEFT = len(inputs.STRUCTURES)  # the last output, after one for each structure


@dataclass(frozen=True, eq=False)
class Anatomy:
    grid: Grid
    logits: Array

    def structure_logits(self, points_mm: Array) -> Array:
        """A row for each of `STRUCTURES`, and a column for each point."""
        return np.stack([self._sampled(logits, points_mm) for logits in self.logits[:_LEFT]])

    def is_left(self, points_mm: Array) -> Mask:
        """In the patient's left hemisphere."""
        return self._sampled(self.logits[_LEFT], points_mm) > 0

    @cached_property
    def structures(self) -> Array:
        """Each voxel's index in `STRUCTURES`."""
        return np.asarray(self.logits[:_LEFT].argmax(axis=0))

    def ventricle_distance_mm(self, points_mm: Array) -> Array:
        return self._sampled(self._from_ventricles_mm, points_mm)

    def left_of_midline_mm(self, points_mm: Array) -> Array:
        """Negative in the right hemisphere."""
        return self._sampled(self._left_of_midline_mm, points_mm)

    @cached_property
    def _from_ventricles_mm(self) -> Array:
        return self._depth_mm(self.structures != inputs.STRUCTURES.index("ventricle"))

    @cached_property
    def _left_of_midline_mm(self) -> Array:
        left = self.logits[_LEFT] > 0
        return np.asarray(self._depth_mm(left) - self._depth_mm(~left))

    def _depth_mm(self, mask: Mask) -> Array:
        return np.asarray(ndimage.distance_transform_edt(mask, self.grid.spacing_mm))

    def _sampled(self, field: Array, points_mm: Array) -> Array:
        indices = self.grid.indices_kji(points_mm).T
        return np.asarray(ndimage.map_coordinates(field, indices, order=1, mode="nearest"))


def find_anatomy(series: Mapping[str, Array], brain: Mask, grid: Grid) -> Anatomy:
    """From any series on the tumour network's grid, or from the brain's shape alone."""
    coarse_brain = inputs.halved(brain.astype(np.float32)) >= 0.5
    coarse = inputs.scaled({name: inputs.halved(v) for name, v in series.items()}, coarse_brain)
    channels = inputs.anatomy_input(coarse, coarse_brain)
    padding = [(0, 0), *((0, -length % inputs.SIZE_MULTIPLE) for length in coarse_brain.shape)]
    logits = run_network("anatomy", np.pad(channels, padding))
    # The network was taught nothing outside the brain, where an ROI may still reach.
    nearest = ndimage.distance_transform_edt(
        ~coarse_brain, return_distances=False, return_indices=True
    )
    coarse_grid = replace(
        grid,
        size=coarse_brain.shape[::-1],
        spacing_mm=(inputs.BRAIN_SPACING_MM,) * 3,
        origin_mm=tuple(grid.points_mm((0.5, 0.5, 0.5)).tolist()),
    )
    return Anatomy(coarse_grid, logits[:, *nearest])
