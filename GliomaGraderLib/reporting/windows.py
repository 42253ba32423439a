"""The values that are shown as black and as white."""

from typing import TypeAlias

import numpy as np

from GliomaGraderLib.core.geometry import Array, voxels
from GliomaGraderLib.preprocessing.alignment import AlignedStudy

Window: TypeAlias = tuple[float, float]

MAP_WINDOWS: dict[str, Window] = {"adc": (0, 3000), "enhancement": (0, 1.2), "mismatch": (0.5, 2.5)}
_TOP_OVER_MEDIAN = 2.1
_TOP_OVER_BRIGHTEST = 1.1
_AIR_OVER_MEDIAN = 0.3  # above it, an offset was added to the image


def window_of(aligned: AlignedStudy, name: str) -> Window:
    """A series is judged by the brain alone, since fat and air would dominate."""
    if name in MAP_WINDOWS:
        return MAP_WINDOWS[name]
    brain = aligned.working(name)[aligned.working_brain][::7]
    darkest, median, brightest = np.nanpercentile(brain, [0.2, 50, 99.5]).tolist()
    air = float(voxels(aligned.images[name])[::4, ::4, ::4].min())
    black = darkest if darkest < 0 else air if air > _AIR_OVER_MEDIAN * median else 0.0
    span = max(_TOP_OVER_MEDIAN * (median - black), _TOP_OVER_BRIGHTEST * (brightest - black))
    return black, black + (span or 1.0)


def grey_levels(values: Array, window: Window) -> Array:
    grey = (values - np.float32(window[0])) * np.float32(255 / (window[1] - window[0]))
    return np.asarray((grey.clip(0, 255, out=grey) + np.float32(0.5)).astype(np.uint8))
