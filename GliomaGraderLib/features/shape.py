"""pyradiomics' fourteen shape features. Points are columns, which numpy reduces far faster."""

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask, bounding_box
from GliomaGraderLib.features.mesh import surface
from GliomaGraderLib.features.statistics import Features

_FEW_POINTS = 1500
# A plane's diameter lies close to one of these, so its widths along them bound it.
_ANGLES = np.linspace(0, np.pi, 8, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def shape_features(mask: Mask, spacing_kji: Array) -> Features:
    padded = np.pad(mask[bounding_box(mask)], 1)
    area, volume = surface(padded, spacing_kji)
    steps_mm = spacing_kji[:, None]
    points = np.array(np.unravel_index(np.flatnonzero(padded), padded.shape)) * steps_mm
    least, minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(points, bias=True)).clip(min=0))
    along_j, along_i = (_outermost_vertices(padded, axis) * steps_mm for axis in (1, 2))
    return {
        "Elongation": minor / major if major else 1.0,
        "Flatness": least / major if major else 1.0,
        "LeastAxisLength": least,
        "MajorAxisLength": major,
        "Maximum2DDiameterColumn": _longest_in_planes(along_i, 1),
        "Maximum2DDiameterRow": _longest_in_planes(along_j, 2),
        "Maximum2DDiameterSlice": _longest_in_planes(along_i, 0),
        "Maximum3DDiameter": _longest(along_i),
        "MeshVolume": volume,
        "MinorAxisLength": minor,
        "Sphericity": (36 * np.pi * volume**2) ** (1 / 3) / area,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume,
        "VoxelVolume": points.shape[1] * spacing_kji.prod(),
    }


def _outermost_vertices(padded: Mask, axis: int) -> Array:
    """The first and last mesh vertex of each line along the axis: no other can end a diameter."""
    lines_last = np.ascontiguousarray(np.moveaxis(padded, axis, 2))
    found = []
    for crossing in range(3):
        vertices = np.diff(lines_last, axis=crossing)
        rows, columns, positions = np.unravel_index(np.flatnonzero(vertices), vertices.shape)
        new_line = np.diff(rows * vertices.shape[1] + columns, prepend=-1, append=-1) != 0
        outermost = np.flatnonzero(new_line[:-1] | new_line[1:])
        indices = np.array([each[outermost] for each in (rows, columns, positions)], float)
        indices[crossing] += 0.5
        found.append(indices)
    return np.concatenate(found, axis=1)[np.insert([0, 1], axis, 2)]


def _longest_in_planes(vertices: Array, axis: int) -> float:
    points = vertices.take(np.argsort(vertices[axis]), axis=1)
    starts = np.flatnonzero(np.diff(points[axis], prepend=-1))
    shadows = _DIRECTIONS @ np.delete(points, axis, 0)
    widths = np.maximum.reduceat(shadows, starts, 1) - np.minimum.reduceat(shadows, starts, 1)
    at_most = widths.max(axis=0) / np.cos(_ANGLES[1] / 2)
    ends = [*starts[1:], None]
    longest = 0.0
    for plane in np.argsort(-at_most):
        if at_most[plane] <= longest:
            break
        longest = _longest(points[:, starts[plane] : ends[plane]], longest)
    return longest


def _longest(points: Array, at_least: float = 0.0) -> float:
    """The largest distance between two points, or `at_least` if that is larger."""
    points = points - (points.max(axis=1, keepdims=True) + points.min(axis=1, keepdims=True)) / 2
    radii = np.linalg.norm(points, axis=0)
    at_least = max(at_least, np.linalg.norm(points - points[:, [radii.argmax()]], axis=0).max())
    points = points[:, radii + radii.max() >= at_least - 1e-9]
    if points.shape[1] > _FEW_POINTS:
        from scipy.spatial import ConvexHull  # slow to import, and seldom needed

        points = points[:, ConvexHull(points.T, qhull_options="QJ").vertices]
    squares = (points * points).sum(axis=0)
    distances = squares[:, None] + squares - 2 * points.T @ points
    return float(np.sqrt(distances.max(initial=at_least**2)))
