"""The tumour network, from scaled series to labels on any grid."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from GliomaGraderLib.core.geometry import (
    Array,
    Grid,
    Mask,
    bounding_box,
    labelled_parts,
    resample,
    without_specks,
)
from GliomaGraderLib.core.vocabulary import LABELS, Role
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.inputs import Scaled
from GliomaGraderLib.networks.runtime import run_network

WHOLE, CORE, ENHANCING = range(3)
CERTAIN_LOGIT = 6.0
# The network marks less than experts do. On the tuning patients, each region's Dice is best with
# 0.5 to 1 added to its logit.
_OFFSET = np.float32(0.75)
_SURE_LOGIT = 2.2 + _OFFSET  # a probability of 0.9
_CONTEXT_VOXELS = 10
# A lesion needs this much tissue that is surely tumour; a further one needs less than the first.
_FIRST_LESION_ML = 0.8
_FURTHER_LESION_ML = 0.5
_SMALLEST_ENHANCEMENT_ML = 0.1  # smaller patches are vessels and noise


@dataclass(frozen=True, eq=False)
class TumourMap:
    """Logits of whole tumour, core and enhancing tumour."""

    grid: Grid
    logits: Array
    lesions: Array  # numbered from 1, where the network is sure enough

    def on(self, grid: Grid, channel: int) -> Mask:
        # Clipped, because interpolation between very unequal logits shifts the boundary.
        logits = self.logits[channel].clip(-CERTAIN_LOGIT, CERTAIN_LOGIT)
        return resample(self.grid.image(logits), grid, outside=-CERTAIN_LOGIT) > 0

    def extent_mm(self, lesions: Mask) -> Array:
        return self.grid.cropped(bounding_box(lesions, margin=1)).corners_mm()

    def outline_on(self, grid: Grid, lesions: Mask) -> Mask:
        return self.on(grid, WHOLE) & (resample(self.grid.image(lesions), grid) > 0)

    def labels_within(self, outline: Mask, grid: Grid) -> Array:
        labels = outline * np.uint8(LABELS[Role.OEDEMA])
        labels[outline & self.on(grid, CORE)] = LABELS[Role.NON_ENHANCING]
        labels[outline & self.on(grid, ENHANCING)] = LABELS[Role.ENHANCING]
        return labels


def find_tumour(series: Mapping[str, Scaled], brain: Mask, grid: Grid) -> TumourMap:
    """`series` has a FLAIR. Without a T1c the map shows no enhancement, which is then unknown."""
    channels = inputs.tumour_input(series, brain)
    logits = np.where(brain, _logits(channels), np.float32(-CERTAIN_LOGIT))
    lesions = _lesions(logits[WHOLE], grid)
    if lesions.any():
        # A second opinion from the mirror image, on the tumour's surroundings only.
        box = (slice(None), *_network_box(lesions))
        mirrored = _logits(channels[box][..., ::-1].copy())[..., ::-1]
        logits[box] = np.where(brain[box[1:]], (logits[box] + mirrored) / 2, logits[box])
        lesions = _lesions(logits[WHOLE], grid)
    enhancing = (logits[ENHANCING] > 0) & (logits[WHOLE] > 0)
    # Specks alone would raise the grade of a quiet tumour.
    if "t1c" not in series or not without_specks(enhancing, grid, _SMALLEST_ENHANCEMENT_ML).any():
        logits[ENHANCING] = -CERTAIN_LOGIT
    return TumourMap(grid, logits, lesions)


def _logits(channels: Array) -> Array:
    return run_network("tumour", channels) + _OFFSET


def _lesions(logits: Array, grid: Grid) -> Array:
    parts, counts = labelled_parts(logits > 0)
    sure_ml = np.bincount(parts[logits > _SURE_LOGIT], minlength=len(counts)) * grid.voxel_ml
    kept = (sure_ml >= _FURTHER_LESION_ML) & (sure_ml.max() >= _FIRST_LESION_ML)
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint16)[parts])


def _network_box(lesions: Array) -> list[slice]:
    step = inputs.SIZE_MULTIPLE
    box = []
    for part, length in zip(bounding_box(lesions, _CONTEXT_VOXELS), lesions.shape, strict=True):
        size = -(-(part.stop - part.start) // step) * step
        start = min(part.start, length - size)
        box.append(slice(start, start + size))
    return box
