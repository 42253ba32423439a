"""Whether a map is an ADC map, and in which unit."""

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.vocabulary import ADC_UNITS

# In 10^-6 mm²/s: the median of an adult brain, and about half and twice that.
TYPICAL_BRAIN = 900
PLAUSIBLE_BRAIN = (400, 1800)
_FLUID_PERCENTILE = 4  # the darkest voxels of a brain on T1 are its ventricles
# Anisotropy spreads far to both sides of its median; a DWI does not.
_FA_HIGH_OVER_MEDIAN = 1.9
_FA_LOW_OVER_MEDIAN = 0.55


def infer_unit(brain_median: float) -> str:
    """The power of ten that brings the brain's median closest to that of a normal brain."""
    return min(
        ADC_UNITS, key=lambda unit: abs(np.log(brain_median * ADC_UNITS[unit] / TYPICAL_BRAIN))
    )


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
