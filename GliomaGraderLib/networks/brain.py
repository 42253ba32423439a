"""Where the brain is, in a head with or without its skull."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import (
    Array,
    Grid,
    Mask,
    bounding_box,
    coarsened,
    labelled_parts,
    resample,
    voxels,
)
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.runtime import run_network

# Wide, because some research files state a voxel size that is too large.
PLAUSIBLE_ML = (500, 4500)
_DOUBTFUL_LOGIT = 2  # probabilities from 0.12 to 0.88
_MAX_DOUBT = 0.5  # doubtful voxels over brain voxels
_STRIPPED_FRACTION = 0.8  # of all non-zero voxels; with a skull, the brain is far less
_BRIGHTEST_AIR = 0.3  # of the image's mean; noise alone leaves air far darker
_WIDEST_HEAD_MM = 300


@dataclass(frozen=True, eq=False)
class Brain:
    field: sitk.Image  # positive inside the brain
    grid: Grid  # coarse
    mask: Mask  # on `grid`
    found: bool  # if not, the mask is just the image's foreground
    stripped: bool

    def on(self, grid: Grid) -> Mask:
        return resample(self.field, grid, outside=-1) > 0

    @cached_property
    def deep(self) -> Mask:
        """Without the edge, where fluid and skull blur into the brain."""
        return np.asarray(ndimage.binary_erosion(self.mask, iterations=3))

    def points_mm(self) -> Array:
        return self.grid.points_mm(np.argwhere(self.mask))


def find_brain(image: sitk.Image) -> Brain:
    small = coarsened(image, inputs.BRAIN_SPACING_MM)
    grid = _head_grid(small)
    values = resample(small, grid)
    signal = values != 0
    if (floor := np.percentile(values[signal], 2)) < 0:
        values = np.where(signal, values - floor, 0).astype(np.float32)  # z-scored research data
    logits = run_network("brain", inputs.brain_input(values - _offset(small)))[0]
    mask = _solid(logits > 0)
    # The uncertain voxels of a real brain form a thin shell.
    doubt = np.count_nonzero(np.abs(logits) < _DOUBTFUL_LOGIT) / max(mask.sum(), 1)
    found = bool(
        PLAUSIBLE_ML[0] <= mask.sum() * grid.voxel_ml <= PLAUSIBLE_ML[1] and doubt < _MAX_DOUBT
    )
    fine = coarsened(image, inputs.TUMOUR_SPACING_MM)
    if found and mask.sum() * grid.voxel_ml > _STRIPPED_FRACTION * _signal_ml(fine):
        field = Grid.of(fine).image(np.where(voxels(fine) != 0, np.int8(3), np.int8(-1)))
        return Brain(
            field, grid, _solid(resample(field, grid, outside=-1) > 0), True, stripped=True
        )
    if not found:
        mask = _solid(values >= np.median(values[values >= values.mean()]) / 4)
        logits = np.zeros_like(logits)
    field = np.where(mask, np.maximum(logits, 0.5), -np.maximum(np.abs(logits), 0.5))
    return Brain(grid.image(field.clip(-6, 6)), grid, mask, found, stripped=False)


def _offset(image: sitk.Image) -> float:
    """What was added to every voxel, as shown by air that is far from dark."""
    darkest = float(np.percentile(voxels(image), 2))
    return darkest if darkest > _BRIGHTEST_AIR * abs(voxels(image).mean()) else 0.0


def _head_grid(image: sitk.Image) -> Grid:
    values = voxels(image)
    bright = np.abs(values) >= np.abs(values).mean() / 2
    corners_mm = Grid.of(image).cropped(bounding_box(bright)).corners_mm()
    low, high = corners_mm.min(axis=0) - 6, corners_mm.max(axis=0) + 6
    # A scan that includes the shoulders has the head at the top, in the middle.
    excess = np.maximum(high - low - _WIDEST_HEAD_MM, 0)
    low, high = low + excess * (0.5, 0.5, 1), high - excess * (0.5, 0.5, 0)
    return Grid.around(
        np.stack([low, high]), inputs.BRAIN_SPACING_MM, multiple_of=inputs.SIZE_MULTIPLE
    )


def _signal_ml(image: sitk.Image) -> float:
    return float(np.count_nonzero(voxels(image)) * Grid.of(image).voxel_ml)


def _solid(mask: Mask) -> Mask:
    """The largest part, without holes."""
    parts, counts = labelled_parts(mask)
    return np.asarray(ndimage.binary_fill_holes(mask & (parts == counts.argmax())))
