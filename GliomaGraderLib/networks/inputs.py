"""What the networks are fed. Training and inference share these definitions."""

from collections.abc import Mapping

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask

TUMOUR_SPACING_MM = 1.5
BRAIN_SPACING_MM = 3.0
SIZE_MULTIPLE = 8
NETWORK_SERIES = ("t1", "t1c", "t2", "flair")
SERIES_CLASSES = (*NETWORK_SERIES, "other")


def standardised(values: Array, brain: Mask) -> Array:
    """Intensities about the brain's median, in interquartile ranges; 0 where NaN (not scanned)."""
    sample = values[brain][::5]
    sample = sample[np.isfinite(sample)]
    if sample.size == 0:
        return np.zeros(values.shape, np.float32)
    low, median, high = np.percentile(sample, [25, 50, 75])
    spread = (high - low) or sample.std() or 1.0
    return np.nan_to_num((values - np.float32(median)) / np.float32(spread), copy=False)


def compressed(standard: Array) -> Array:
    """Shorten the tails, so that very bright vessels and fat do not dominate."""
    return np.asarray(np.arcsinh(standard * np.float32(0.7)))


def tumour_input(standard: Mapping[str, Array], brain: Mask) -> Array:
    """Six channels: the four series (zero if absent), the subtraction image and the brain."""
    channels = np.zeros((6, *brain.shape), np.float32)
    for index, name in enumerate(NETWORK_SERIES):
        if name in standard:
            channels[index] = compressed(standard[name])
    if "t1" in standard:
        channels[4] = compressed(standard["t1c"] - standard["t1"])
    channels[5] = 1
    channels *= brain
    return channels


def brain_input(values: Array) -> Array:
    """One channel of any contrast, with air near 0 and typical tissue near 0.7."""
    sample = values.ravel()[::3]
    tissue = sample[sample > sample.mean()]
    level = np.median(tissue) if tissue.size else 0.0
    return np.log1p(np.clip(values / np.float32(level if level > 0 else 1), 0, 5))[None]


def series_input(standard: Array, brain: Mask) -> Array:
    """One series within the brain, and the brain."""
    return np.stack([compressed(standard) * brain, brain], dtype=np.float32)
