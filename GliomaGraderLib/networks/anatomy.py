"""The brain's structures and hemispheres, as the anatomy network names them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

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
        return np.stack([self._at(channel, points_mm) for channel in range(_LEFT)])

    def is_left(self, points_mm: Array) -> Mask:
        """In the patient's left hemisphere."""
        return self._at(_LEFT, points_mm) > 0

    def _at(self, channel: int, points_mm: Array) -> Array:
        indices = self.grid.indices_kji(points_mm).T
        values = ndimage.map_coordinates(self.logits[channel], indices, order=1, mode="nearest")
        return np.asarray(values)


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
