"""Random changes that stand in for other scanners, protocols and head positions."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array


def random_pose(rng: Generator, tilt_degrees: float, zoom: float) -> Array:
    """A rotation, an uneven zoom of about the given fraction, and a left-right flip."""
    tilt = Rotation.from_rotvec(rng.normal(0, tilt_degrees, 3), degrees=True).as_matrix()
    scales = np.exp(rng.uniform(-zoom, zoom) + rng.uniform(-zoom, zoom, 3) / 2)
    scales[2] *= rng.choice([-1, 1])
    return np.asarray(tilt * scales)


def warped_patch(
    volume: Array, centre: Array, pose: Array, shape: tuple[int, ...], padding: str = "zeros"
) -> Array:
    """Sample all channels of (C, K, J, I) around the centre, with trilinear interpolation."""
    half = np.array(volume.shape[1:]) / 2
    axes = [
        torch.tensor(
            np.outer(np.arange(n) - n / 2 + 0.5, (pose[:, axis] / half)[::-1]), dtype=torch.float32
        )
        for axis, n in enumerate(shape)
    ]
    middle = torch.tensor(((centre + 0.5) / half - 1)[::-1].copy(), dtype=torch.float32)
    grid = (axes[0] + middle)[:, None, None] + axes[1][None, :, None] + axes[2][None, None, :]
    source = torch.from_numpy(volume)[None]
    return functional.grid_sample(source, grid[None], "bilinear", padding, False)[0].numpy()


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
