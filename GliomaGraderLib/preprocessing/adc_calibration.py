"""Whether a map is an ADC map, and in which unit."""

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.vocabulary import ADC_UNITS

TYPICAL_BRAIN = 900
PLAUSIBLE_BRAIN = (400, 1800)


def infer_unit(brain_median: float) -> str:
    """The power of ten that brings the brain's median closest to that of a normal brain."""
    return min(
        ADC_UNITS, key=lambda unit: abs(np.log(brain_median * ADC_UNITS[unit] / TYPICAL_BRAIN))
    )


def look_alike(values: Array, t1: Array) -> str | None:
    """Why these brain voxels cannot be an ADC map, on which fluid is the brightest tissue."""
    fluid = values[t1 <= np.percentile(t1, 4)]
    if np.median(fluid) > np.median(values):
        return None
    low, median, high = np.percentile(values, [10, 50, 95])
    kind = (
        "an FA map"
        if high > 1.9 * median and low < 0.55 * median
        else "a DWI or an exponential ADC"
    )
    return f"looks like {kind}, not an ADC map: fluid is darker than brain on it"
