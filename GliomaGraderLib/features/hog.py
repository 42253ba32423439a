"""The 3D histogram of oriented gradients of Alksas et al. 2022, Algorithm 1."""

import itertools

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Mask, bounding_box

SIDE = 32
CELLS = 4
BINS = 9


def resized_roi(values: Array, mask: Mask) -> Array:
    """The region, z-scored and 0 around it, as slices of 32 x 32."""
    box = bounding_box(mask)
    inside = values[mask].astype(float)
    roi = np.where(mask[box], (values[box] - inside.mean()) / (inside.std() or 1), 0)
    zoom = (1, SIDE / roi.shape[1], SIDE / roi.shape[2])
    return np.asarray(ndimage.zoom(roi, zoom, order=1, mode="nearest", grid_mode=True))


def hog(roi: Array) -> Array:
    """288 values: 4 inner cells, each over its 8 neighbours' gradient, in 9 bins."""
    padded = np.pad(roi, 1)
    inner = (slice(1, -1),) * 3
    ahead, behind = (np.stack([np.roll(padded, -s, a)[inner] for a in range(3)]) for s in (1, -1))
    magnitude = np.linalg.norm(ahead - behind, axis=0)
    lengths = np.linalg.norm(ahead, axis=0) * np.linalg.norm(behind, axis=0)
    cosine = np.divide((ahead * behind).sum(0), lengths, np.ones_like(roi), where=lengths > 0)
    bins = np.minimum(np.arccos(cosine.clip(-1, 1)) * BINS / np.pi, BINS - 1).astype(int)
    cell = np.arange(SIDE) // (SIDE // CELLS)
    slots = (cell[:, None] * CELLS + cell) * BINS + bins
    summed = np.bincount(slots.ravel(), magnitude.ravel(), CELLS**2 * BINS)
    histograms = summed.reshape(CELLS, CELLS, BINS)
    totals = histograms.sum(axis=2)
    around = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]
    # The paper divides by the neighbour alone, which is often empty in a corner.
    floor = 0.01 * totals.sum() or 1
    return np.concatenate(
        [
            histograms[row, column] / max(totals[row + down, column + across], floor)
            for row, column in itertools.product(range(1, CELLS - 1), repeat=2)
            for down, across in around
        ]
    )
