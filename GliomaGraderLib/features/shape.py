"""pyradiomics' fourteen shape features."""

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask, bounding_box
from GliomaGraderLib.features.mesh import surface
from GliomaGraderLib.features.statistics import Features

_FEW_POINTS = 1500
# A plane's diameter lies close to one of these, so its widths along them bound it.
_ANGLES = np.linspace(0, np.pi, 12, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def shape_features(mask: Mask, spacing_kji: Array) -> Features:
    padded = np.pad(mask[bounding_box(mask)], 1)
    area, volume = surface(padded, spacing_kji)
    points = np.argwhere(padded) * spacing_kji
    least, minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points.T, bias=True)).clip(min=0))
    along_j, along_i = (_outermost_vertices(padded, axis) for axis in (1, 2))
    return {
        "Elongation": minor / major if major else 1.0,
        "Flatness": least / major if major else 1.0,
        "LeastAxisLength": least,
        "MajorAxisLength": major,
        "Maximum2DDiameterColumn": _longest_in_planes(along_i, 1, spacing_kji),
        "Maximum2DDiameterRow": _longest_in_planes(along_j, 2, spacing_kji),
        "Maximum2DDiameterSlice": _longest_in_planes(along_i, 0, spacing_kji),
        "Maximum3DDiameter": _longest(along_i * spacing_kji),
        "MeshVolume": volume,
        "MinorAxisLength": minor,
        "Sphericity": (36 * np.pi * volume**2) ** (1 / 3) / area,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume,
        "VoxelVolume": len(points) * spacing_kji.prod(),
    }


def _outermost_vertices(padded: Mask, axis: int) -> Array:
    """The first and last mesh vertex of each line along the axis: no other can end a diameter."""
    found = []
    for crossing in range(3):
        vertices = np.moveaxis(np.diff(padded, axis=crossing), axis, 2)
        lines = np.nonzero(vertices.any(axis=2))
        used = vertices[lines]
        for position in (used.argmax(axis=1), used.shape[1] - 1 - used[:, ::-1].argmax(axis=1)):
            found.append(np.insert(np.stack(lines, 1), axis, position, 1) + np.eye(3)[crossing] / 2)
    return np.concatenate(found)


def _longest_in_planes(vertices: Array, axis: int, spacing_kji: Array) -> float:
    points = vertices[np.argsort(vertices[:, axis])] * spacing_kji
    starts = np.flatnonzero(np.diff(points[:, axis], prepend=-1))
    shadows = _DIRECTIONS @ np.delete(points, axis, 1).T
    widths = np.maximum.reduceat(shadows, starts, 1) - np.minimum.reduceat(shadows, starts, 1)
    at_most = widths.max(axis=0) / np.cos(_ANGLES[1] / 2)
    planes = np.split(points, starts[1:])
    longest = 0.0
    for plane in np.argsort(-at_most):
        if at_most[plane] <= longest:
            break
        longest = max(longest, _longest(planes[plane], longest))
    return longest


def _longest(points: Array, at_least: float = 0.0) -> float:
    """The largest distance between two points, or `at_least` if that is larger."""
    points = points - (points.max(axis=0) + points.min(axis=0)) / 2
    radii = np.linalg.norm(points, axis=1)
    at_least = max(at_least, np.linalg.norm(points - points[radii.argmax()], axis=1).max())
    points = points[radii + radii.max() >= at_least - 1e-9]
    if len(points) > _FEW_POINTS:
        from scipy.spatial import ConvexHull  # slow to import, and seldom needed

        points = points[ConvexHull(points, qhull_options="QJ").vertices]
    squares = (points * points).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    return float(np.sqrt(distances.max(initial=at_least**2)))
