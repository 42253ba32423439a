"""What the networks are fed. Training and inference share these definitions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask

TUMOUR_SPACING_MM = 1.5
BRAIN_SPACING_MM = 3.0
SIZE_MULTIPLE = 8
NETWORK_SERIES = ("t1", "t1c", "t2", "flair")
SERIES_CLASSES = (*NETWORK_SERIES, "other")
STRUCTURES = (
    "frontal",
    "temporal",
    "parietal",
    "occipital",
    "insula",
    "deep",
    "callosum",
    "cerebellum",
    "brainstem",
    "ventricle",
)
TUMOUR_CHANNELS = 7
# On T1, white matter is brighter than grey matter and fluid, and darker than vessels and fat.
_WHITE_MATTER_PERCENTILES = (60, 90)
_SAMPLE_STEP = 5
# Faint enhancement, a third of white matter's signal, then has about the other channels' range.
_ENHANCEMENT_GAIN = 4
_HALF_BRAIN_MM = 80


@dataclass(frozen=True, eq=False)
class Scaled:
    """A series over its own white matter, with the brain's median and interquartile range."""

    values: Array
    median: float
    spread: float

    def standard(self) -> Array:
        return (self.values - np.float32(self.median)) / np.float32(self.spread)


def scaled(series: Mapping[str, Array], brain: Mask) -> dict[str, Scaled]:
    """Series on one grid, each scaled by the same voxels. NaN (not scanned) becomes the median."""
    samples = {name: values[brain][::_SAMPLE_STEP] for name, values in series.items()}
    white = _white_matter(samples, int(np.count_nonzero(brain)))
    return {name: _scaled(series[name], sample, white) for name, sample in samples.items()}


def _white_matter(samples: Mapping[str, Array], brain_voxels: int) -> Mask:
    """Without any T1, the whole brain stands in for its white matter."""
    for name in ("t1", "t1c"):
        if name in samples and np.isfinite(samples[name]).any():
            low, high = np.nanpercentile(samples[name], _WHITE_MATTER_PERCENTILES)
            return np.asarray((samples[name] >= low) & (samples[name] <= high))
    return np.ones(brain_voxels, bool)[::_SAMPLE_STEP]


def _scaled(values: Array, sample: Array, white: Mask) -> Scaled:
    scanned = np.isfinite(sample)
    if not scanned.any() or np.ptp(sample[scanned]) == 0:
        return Scaled(np.ones(values.shape, np.float32), 1.0, 1.0)
    darkest, low, median, high = np.percentile(sample[scanned], [0.2, 25, 50, 75])
    zero = min(darkest, 0)  # z-scored data has lost its zero; the darkest fluid is near it
    reference = sample[scanned & white] if (scanned & white).any() else sample[scanned]
    spread = (high - low) or sample[scanned].std()
    level = (np.median(reference) - zero) or spread
    relative = (np.nan_to_num(values, nan=median) - np.float32(zero)) / np.float32(level)
    return Scaled(relative, float((median - zero) / level), float(spread / level))


def compressed(values: Array) -> Array:
    """Shorten the tails, so that very bright vessels and fat do not dominate."""
    return np.asarray(np.arcsinh(values * np.float32(0.7)))


def tumour_input(series: Mapping[str, Scaled], brain: Mask) -> Array:
    """The four series (zero if absent), T1c less T1, T1c less white matter, and the brain."""
    channels = np.zeros((TUMOUR_CHANNELS, *brain.shape), np.float32)
    for index, name in enumerate(NETWORK_SERIES):
        if name in series:
            channels[index] = compressed(series[name].standard())
    if "t1c" in series:
        t1c = series["t1c"].values
        if "t1" in series:
            channels[4] = compressed(_ENHANCEMENT_GAIN * (t1c - series["t1"].values))
        channels[5] = compressed(_ENHANCEMENT_GAIN * (t1c - 1))
    channels[6] = 1
    channels *= brain
    return channels


def brain_input(values: Array) -> Array:
    """One channel of any series, with air near 0 and typical tissue near 0.7."""
    sample = values.ravel()[::3]
    tissue = sample[sample > sample.mean()]
    level = np.median(tissue) if tissue.size else 0.0
    return np.log1p(np.clip(values / np.float32(level if level > 0 else 1), 0, 5))[None]


def series_input(series: Scaled, brain: Mask) -> Array:
    """One series within the brain, and the brain."""
    return np.stack([compressed(series.standard()) * brain, brain], dtype=np.float32)


def anatomy_input(series: Mapping[str, Scaled], brain: Mask) -> Array:
    """At 3 mm: a T1c or T1, a FLAIR, the brain, and each voxel's offset from its centre."""
    channels = np.zeros((6, *brain.shape), np.float32)
    for index, choices in enumerate((("t1c", "t1"), ("flair",))):
        if name := next((name for name in choices if name in series), None):
            channels[index] = compressed(series[name].standard())
    channels[2] = 1
    centre = np.argwhere(brain).mean(axis=0).reshape(3, 1, 1, 1)
    channels[3:] = (np.indices(brain.shape) - centre) * (BRAIN_SPACING_MM / _HALF_BRAIN_MM)
    channels *= brain
    return channels


def halved(values: Array) -> Array:
    """Means of 2 x 2 x 2 blocks over the last three axes: from 1.5 mm to 3 mm."""
    values = values[..., ::2, :, :] + values[..., 1::2, :, :]
    values = values[..., ::2, :] + values[..., 1::2, :]
    return np.asarray((values[..., ::2] + values[..., 1::2]) / np.float32(8))
