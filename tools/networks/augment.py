"""Random changes that stand in for other scanners, protocols and head positions."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.networks.inputs import Scaled

_NOISE = np.random.default_rng(0).standard_normal(1 << 22, np.float32)


def random_pose(rng: Generator, tilt_degrees: float, zoom: float) -> Array:
    """A rotation, an uneven zoom of about the given fraction, and a left-right flip."""
    tilt = Rotation.from_rotvec(rng.normal(0, tilt_degrees, 3), degrees=True).as_matrix()
    scales = np.exp(rng.uniform(-zoom, zoom) + rng.uniform(-zoom, zoom, 3) / 2)
    scales[2] *= rng.choice([-1, 1])
    return np.asarray(tilt * scales)


def warped_patch(volume: Array, centre: Array, pose: Array, shape: tuple[int, ...]) -> Array:
    """Sample all channels of (C, K, J, I) around the centre, with trilinear interpolation."""
    return sampled(volume, sampling_points(volume.shape[1:], centre, pose, shape))


def sampling_points(
    source_shape: tuple[int, ...], centre: Array, pose: Array, shape: tuple[int, ...]
) -> Tensor:
    """Where each voxel of a patch lies in its source, as (x, y, z) from -1 to 1."""
    half = np.array(source_shape) / 2
    axes = [
        torch.tensor(
            np.outer(np.arange(n) - n / 2 + 0.5, (pose[:, axis] / half)[::-1]), dtype=torch.float32
        )
        for axis, n in enumerate(shape)
    ]
    middle = torch.tensor(((centre + 0.5) / half - 1)[::-1].copy(), dtype=torch.float32)
    return (axes[0] + middle)[:, None, None] + axes[1][None, :, None] + axes[2][None, None, :]


def sampled(volume: Array, points: Tensor, mode: str = "bilinear") -> Array:
    source = torch.from_numpy(volume)[None]
    return functional.grid_sample(source, points[None], mode, "zeros", False)[0].numpy()


def plain_patch(volume: Array, centre: Array, shape: tuple[int, ...]) -> Array:
    """A patch without interpolation, so that the network also sees sharp images."""
    start = np.round(centre).astype(int) - np.array(shape) // 2
    low, high = np.maximum(start, 0), np.minimum(start + shape, volume.shape[1:])
    patch = np.zeros((len(volume), *shape), np.float32)
    target = tuple(slice(a, b) for a, b in zip(low - start, high - start, strict=True))
    patch[:, *target] = volume[:, *(slice(a, b) for a, b in zip(low, high, strict=True))]
    return patch


def smooth_field(rng: Generator, shape: tuple[int, ...], knots: int = 3) -> Array:
    """Smooth noise of about unit size."""
    field = rng.standard_normal((knots,) * 3, np.float32)
    for length in shape:
        weights = _linear_weights(np.linspace(0, knots - 1, length), knots)
        field = np.tensordot(field, weights, (0, 1))
    return field


def thick_slices(rng: Generator, image: Array, axis: int, thickness: float) -> Array:
    """Average slabs that are `thickness` voxels deep, then interpolate back."""
    length = image.shape[axis]
    positions = np.arange(length)
    centres = np.arange(-rng.uniform(0, thickness), length + thickness, thickness)
    slabs = np.clip(
        thickness / 2 + 0.5 - np.abs(centres.clip(0, length - 1)[:, None] - positions), 0, 1
    )
    slabs /= slabs.sum(axis=1, keepdims=True)
    back = _linear_weights((positions - centres[0]) / thickness, len(centres))
    return _along(image, back @ slabs, axis)


def shifted(image: Array, axis: int, voxels: float) -> Array:
    length = image.shape[axis]
    positions = np.clip(np.arange(length) + voxels, 0, length - 1)
    return _along(image, _linear_weights(positions, length), axis)


def _linear_weights(positions: Array, length: int) -> Array:
    return np.clip(1 - np.abs(positions[:, None] - np.arange(length)), 0, 1).astype(np.float32)


def _along(image: Array, matrix: Array, axis: int) -> Array:
    return np.moveaxis(np.tensordot(matrix.astype(np.float32), image, (1, axis)), 0, axis)


def ghosted(rng: Generator, image: Array, strength: float) -> Array:
    """Faint copies along the phase-encoding direction, as motion leaves them."""
    axis = int(rng.integers(3))
    step = int(image.shape[axis] * rng.uniform(0.1, 0.5))
    copies = np.roll(image, step, axis) + np.roll(image, -step, axis)
    return np.asarray(np.abs(image + copies * np.float32(strength * rng.choice([-0.5, 1]))))


def white_noise(rng: Generator, shape: tuple[int, ...]) -> Array:
    """A random stretch of one long sample, which is quicker than drawing anew."""
    size = int(np.prod(shape))
    start = rng.integers(len(_NOISE) - size)
    return _NOISE[start : start + size].reshape(shape)


def degraded(rng: Generator, image: Array, spacing_mm: float) -> Array:
    """One magnitude image, with tissue near 1, as a poor scan: shaded, thick, ghosted or noisy."""
    image = image.clip(min=0) ** np.float32(np.exp(rng.normal(0, 0.25)))
    image *= np.exp(smooth_field(rng, image.shape, 4) * np.float32(rng.uniform(0, 0.5) ** 2))
    if rng.random() < 0.25:
        image = ghosted(rng, image, rng.uniform(0.03, 0.25))
    if rng.random() < 0.55:
        # Coarse voxels average the noise away.
        sigma = np.float32(0.3 * rng.random() ** 2 / spacing_mm)
        floor = np.float32(0.25 * rng.random() ** 2)
        image = np.hypot(image + sigma * white_noise(rng, image.shape), floor)
        image = np.abs(image + sigma * white_noise(rng, image.shape))
    if rng.random() < 0.45:
        axis = int(rng.choice(3, p=(0.4, 0.2, 0.4)))
        image = thick_slices(rng, image, axis, rng.uniform(4, 8) / spacing_mm)
    return image


def field_of_view(rng: Generator, shape: tuple[int, ...]) -> Mask:
    """A scan that stops short of one side of the patch, most often the bottom."""
    axis = int(rng.choice(3, p=(0.7, 0.1, 0.2)))
    position = np.linspace(0, 1, shape[axis])[:: rng.choice([1, 1, -1])]
    scanned = (position > rng.uniform(0.1, 0.45)).reshape(
        [-1 if n == axis else 1 for n in range(3)]
    )
    return np.broadcast_to(scanned, shape)


def rescanned(
    rng: Generator, series: Mapping[str, Scaled], *, thin_slices: bool
) -> dict[str, Scaled]:
    """Series at 1.5 mm as another scanner might have shown them."""
    thick = thin_slices and rng.random() < 0.3
    reference = "t1c" if "t1c" in series else "flair"
    scanned = {}
    for name, one in series.items():
        contrast = one.values - np.float32(one.median)
        if name in ("t1c", "flair") and "t1" in series and rng.random() < 0.25:
            # More or less T1 weighting changes the contrast of grey against white matter.
            weighting = rng.uniform(-0.35, 0.35) * one.spread
            contrast += np.float32(weighting) * series["t1"].standard().clip(-3, 1.5)
        bright, dark = np.exp(rng.normal(0, 0.1) + rng.normal(0, (0.2, 0.15))).astype(np.float32)
        contrast *= np.where(contrast > 0, bright, dark)
        image = contrast + np.float32(one.median + rng.normal(0, 0.12) * one.spread)
        if rng.random() < 0.5:
            image *= 1 + smooth_field(rng, image.shape) * np.float32(rng.uniform(0, 0.09))
        if name != reference and rng.random() < 0.25:
            image = shifted(image, int(rng.integers(3)), rng.uniform(-1.3, 1.3))
        if rng.random() < 0.4:
            image += white_noise(rng, image.shape) * np.float32(rng.uniform(0, 0.3) * one.spread)
        if thick and rng.random() < 0.8:
            axis = int(rng.choice(3, p=(0.7, 0.1, 0.2)))
            image = thick_slices(rng, image, axis, rng.uniform(2, 4.5))
        scanned[name] = Scaled(image, one.median, one.spread * float(np.exp(rng.normal(0, 0.12))))
    return scanned
