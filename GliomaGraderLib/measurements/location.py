"""Where in the brain a region lies."""

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask
from GliomaGraderLib.networks.anatomy import Anatomy
from GliomaGraderLib.networks.inputs import STRUCTURES

LOBES = tuple(name for name in STRUCTURES if name not in ("callosum", "ventricle"))
_ONE_SIDED_FRACTION = 0.85  # a mass pushes the midline over, so some always lies beyond it
_MOST_POINTS = 4000  # enough for a share to within 0.01


def sample_mm(mask: Mask, grid: Grid) -> Array:
    """Points spread evenly through a region."""
    numbers = np.flatnonzero(mask)
    if len(numbers) > _MOST_POINTS:
        numbers = numbers[np.linspace(0, len(numbers) - 1, _MOST_POINTS).astype(int)]
    return grid.points_mm(np.transpose(np.unravel_index(numbers, mask.shape)))


def side(points_mm: Array, anatomy: Anatomy) -> str | None:
    """The patient's left, right or both."""
    if len(points_mm) == 0:
        return None
    left = anatomy.is_left(points_mm).mean()
    if max(left, 1 - left) < _ONE_SIDED_FRACTION:
        return "both"
    return "left" if left > 0.5 else "right"


def lobe_shares(points_mm: Array, anatomy: Anatomy) -> dict[str, float]:
    """The callosum counts as deep, and a ventricle as the structure that bulges into it."""
    logits = anatomy.structure_logits(points_mm)
    logits[STRUCTURES.index("ventricle")] = -np.inf
    counts = np.bincount(logits.argmax(axis=0), minlength=len(STRUCTURES))
    shares = dict(zip(STRUCTURES, counts / len(points_mm), strict=True))
    shares["deep"] += shares["callosum"]
    return {name: round(float(shares[name]), 3) for name in LOBES}


def main_lobe(points_mm: Array, anatomy: Anatomy) -> str:
    shares = lobe_shares(points_mm, anatomy)
    return max(shares, key=shares.__getitem__)
