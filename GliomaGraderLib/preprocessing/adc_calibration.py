"""Whether a map is an ADC map, and its values in 10^-6 mm²/s."""

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.vocabulary import ADC_UNITS

# In 10^-6 mm²/s. An adult brain's median is about 900 at b = 1000, and 700 at b = 2500.
TYPICAL_BRAIN = 900
PLAUSIBLE_BRAIN = (450, 1500)
LOWEST_VALID = 10  # no tissue is near it; less is background that was not stored as 0
_BACKGROUND = 0.003  # the same, over the brightest voxels, while the unit is not known
_LEAST_POSITIVE = 0.65  # of the brain's voxels that have a value; a z-score leaves under half
_FLUID_PERCENTILE = 4  # the darkest voxels of a brain on T1 are its ventricles
# Anisotropy spreads far to both sides of its median; a DWI does not.
_FA_HIGH_OVER_MEDIAN = 1.9
_FA_LOW_OVER_MEDIAN = 0.55


def with_signal(values: Array) -> Array:
    """Which voxels are not background, in any unit."""
    return np.asarray(np.abs(values) > _BACKGROUND * np.percentile(np.abs(values), 99.5))


def infer_unit(brain_median: float) -> str:
    """The power of ten that brings the brain's median closest to that of a normal brain."""
    return min(
        ADC_UNITS, key=lambda unit: abs(np.log(brain_median * ADC_UNITS[unit] / TYPICAL_BRAIN))
    )


def not_physical(brain: Array, *, fitted: bool, unit_stated: bool) -> str | None:
    """Why these values of a map's brain voxels, without background, are no diffusivities."""
    if brain.size == 0 or np.mean(brain > 0) < _LEAST_POSITIVE:
        return "much of the brain has no positive value in it"
    median = float(np.median(brain[brain > 0]))
    if fitted and not is_plausible(median):
        return f"its b-values give the brain a median of {median:.0f}, and so must be wrong"
    if fitted or unit_stated:
        return None
    if brain.max() <= np.iinfo(np.uint8).max and np.array_equal(brain, brain.round()):
        return "it holds 8-bit grey levels, whose scale is unknown; state its unit if it has one"
    if not is_plausible(median * ADC_UNITS[infer_unit(median)]):
        return (
            f"its median in the brain, {median:.3g}, is no brain's ADC in any unit; "
            "state its unit if it has one"
        )
    return None


def is_plausible(brain_median: float) -> bool:
    return PLAUSIBLE_BRAIN[0] < brain_median < PLAUSIBLE_BRAIN[1]


def look_alike(values: Array, t1: Array) -> str | None:
    """Why these brain voxels cannot be an ADC map, on which fluid is the brightest tissue."""
    fluid = values[t1 <= np.percentile(t1, _FLUID_PERCENTILE)]
    if np.median(fluid) > np.median(values):
        return None
    low, median, high = np.percentile(values, [10, 50, 95])
    kind = (
        "an FA map"
        if high > _FA_HIGH_OVER_MEDIAN * median and low < _FA_LOW_OVER_MEDIAN * median
        else "a DWI or an exponential ADC"
    )
    return f"looks like {kind}, not an ADC map: fluid is darker than brain on it"
