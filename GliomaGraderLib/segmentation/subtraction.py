"""Enhancement as the images alone show it: a second opinion, beside the network's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Grid, Mask, without_specks
from GliomaGraderLib.networks.inputs import Scaled

_SMOOTHING_VOXELS = 0.5
_SURFACE_VOXELS = 2  # meninges and veins enhance in everyone
_SPECK_ML = 0.1  # smaller patches are vessels and noise


@dataclass(frozen=True)
class _Level:
    """Signal over white matter's. Tissue must both rise from the T1 and be bright on the T1c."""

    rise: float
    t1c: float
    t1c_without_t1: float


# On the training patients, `likely` comes closest to the experts' volumes, `sure` is seldom seen
# where they drew none, and what they drew lies within `possible`.
_POSSIBLE = _Level(rise=0.12, t1c=0.8, t1c_without_t1=0.95)
_LIKELY = _Level(rise=0.2, t1c=1.05, t1c_without_t1=1.2)
_SURE = _Level(rise=0.3, t1c=1.05, t1c_without_t1=1.3)


@dataclass(frozen=True, eq=False)
class Subtraction:
    possible: Mask
    likely: Mask
    sure: Mask


def subtracted(series: Mapping[str, Scaled], brain: Mask, grid: Grid) -> Subtraction:
    """`series` has a T1c, and perhaps a T1."""
    smooth = {
        name: ndimage.gaussian_filter(series[name].values, _SMOOTHING_VOXELS)
        for name in ("t1", "t1c")
        if name in series
    }
    t1c = smooth["t1c"]
    inner = ndimage.binary_erosion(brain, iterations=_SURFACE_VOXELS)

    def reaching(level: _Level) -> Mask:
        if "t1" not in smooth:
            return np.asarray(t1c > level.t1c_without_t1)
        return np.asarray((t1c - smooth["t1"] > level.rise) & (t1c > level.t1c))

    return Subtraction(
        # A T1 may hold contrast agent from an earlier injection, and then hides the rise.
        possible=reaching(_POSSIBLE) | (t1c > _LIKELY.t1c_without_t1),
        likely=without_specks(reaching(_LIKELY) & inner, grid, _SPECK_ML),
        sure=without_specks(reaching(_SURE) & inner, grid, _SPECK_ML),
    )
