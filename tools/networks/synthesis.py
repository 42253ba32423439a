"""Synthetic variety for training: real tumours in new places, and enhancement of known extent."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.networks.inputs import Scaled
from tools.networks import augment

# Over white matter's signal. Experts start to mark enhancement at about a fifth.
_PAINTED_RISE = (0.2, 1.2)


@dataclass(frozen=True, eq=False)
class Patch:
    series: dict[str, Scaled]
    brain: Mask
    regions: Array  # the shares of whole tumour, core and enhancing tumour; NaN if not known

    def with_t1c(self, values: Array, regions: Array) -> "Patch":
        t1c = replace(self.series["t1c"], values=values)
        return Patch(self.series | {"t1c": t1c}, self.brain, regions)


def transplanted(donor: Patch, host: Patch) -> Patch:
    """The donor's tumour, fading into the host's brain at its rim."""
    tumour = donor.regions[0] * donor.brain
    weight = (1.6 * ndimage.uniform_filter(tumour, 3)).clip(0, 1) * host.brain * donor.brain
    series = {}
    for name in (name for name in host.series if name in donor.series):
        own, given = host.series[name], donor.series[name]
        # Halfway between keeping the tumour's ratio to the brain, and its distance in spreads.
        gain = np.sqrt(own.median / given.median * own.spread / given.spread)
        values = np.float32(own.median) + (given.values - given.median) * np.float32(gain)
        series[name] = replace(own, values=own.values + weight * (values - own.values))
    return Patch(series, host.brain, np.where(weight > 0.5, donor.regions, host.regions))


def faded(rng: Generator, patch: Patch) -> Patch:
    """The tumour enhances less, while the vessels around it stay as bright."""
    t1c = patch.series["t1c"].values
    rise = (t1c - patch.series["t1"].values).clip(min=0)
    enhancing = patch.regions[2] > 0.5
    if not enhancing.any():
        return patch
    weakest = min(1.0, _PAINTED_RISE[0] / max(float(np.median(rise[enhancing])), 1e-3))
    kept = np.float32(weakest ** rng.uniform(0.3, 1))
    return patch.with_t1c(t1c - (1 - kept) * rise * patch.regions[0], patch.regions)


def unenhanced(patch: Patch) -> Patch:
    """The same tumour with no enhancement at all: it must be seen, not guessed from shape."""
    t1c, t1 = patch.series["t1c"].values, patch.series["t1"].values
    near = (2 * ndimage.uniform_filter(patch.regions[0], 3)).clip(0, 1)
    regions = patch.regions.copy()
    regions[2] = 0
    return patch.with_t1c(t1c + near * (t1 - t1c), regions)


def painted(rng: Generator, patch: Patch) -> Patch:
    """Nodules, patches or a ring of enhancement, in tumour that had none."""
    interior = ndimage.uniform_filter(patch.regions[0] * patch.brain, 3)
    free = np.argwhere((interior > 0.9) & ~(patch.regions[2] > 0.1))
    if len(free) == 0:
        return patch
    draw = (_nodules, _patches, _ring)[rng.choice(3, p=(0.45, 0.4, 0.15))]
    share = draw(rng, free, interior.shape) * (2 * interior - 1).clip(0, 1)
    texture = 1 + 0.25 * augment.smooth_field(rng, share.shape, 14)
    rise = np.float32(np.exp(rng.uniform(*np.log(_PAINTED_RISE)))) * texture.clip(min=0.6)
    regions = patch.regions.copy()
    regions[1:] = np.where(share > 0.5, np.fmax(regions[1:], share), np.maximum(regions[1:], share))
    return patch.with_t1c(patch.series["t1c"].values + share * rise, regions)


def _nodules(rng: Generator, free: Array, shape: tuple[int, ...]) -> Array:
    depths = [_depth(rng, free, shape, rng.uniform(1.5, 6)) for _ in range(rng.integers(1, 4))]
    return _share(np.max(depths, axis=0))


def _patches(rng: Generator, free: Array, shape: tuple[int, ...]) -> Array:
    pattern = augment.smooth_field(rng, shape, int(rng.integers(8, 20)))
    reach = _depth(rng, free, shape, rng.uniform(5, 18))
    return _share(np.minimum(reach, 3 * (pattern - np.float32(rng.uniform(-0.5, 0.3)))))


def _ring(rng: Generator, free: Array, shape: tuple[int, ...]) -> Array:
    depth = _depth(rng, free, shape, rng.uniform(4, 11))
    return _share(np.minimum(depth, np.float32(rng.uniform(1.2, 3)) - depth))


def _depth(rng: Generator, free: Array, shape: tuple[int, ...], radius: float) -> Array:
    """How many voxels inside an uneven blob, around one of the free voxels."""
    centre = free[rng.integers(len(free))]
    stretch = np.exp(rng.normal(0, 0.25, 3))
    k, j, i = (
        (((axis - middle) * factor) ** 2).astype(np.float32)
        for axis, middle, factor in zip(
            np.ogrid[tuple(map(slice, shape))], centre, stretch, strict=True
        )
    )
    uneven = 1 + 0.3 * augment.smooth_field(rng, shape, 10)
    return np.asarray(np.float32(radius) * uneven - np.sqrt(k + j + i))


def _share(depth: Array) -> Array:
    return np.asarray((0.5 + depth / 1.5).clip(0, 1))
