"""Area and volume of a mask's marching-cubes surface, from how often each kind of cube occurs."""

import itertools
from collections.abc import Iterator
from functools import cache

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask

_CORNERS = list(itertools.product((0, 1), repeat=3))
Corner = tuple[int, ...]
Edge = tuple[Corner, Corner]  # from a corner that is cut off to one that is not


def surface(mask: Mask, spacing_kji: Array) -> tuple[float, float]:
    """Area and enclosed volume. The mask must have an empty border."""
    codes: Array = mask.astype(np.uint8)
    codes = codes[:, :, :-1] | codes[:, :, 1:] << 1
    codes = codes[:, :-1] | codes[:, 1:] << 2
    codes = codes[:-1] | codes[1:] << 4
    cubes = np.flatnonzero((codes > 0) & (codes < 255))
    kinds = codes.ravel()[cubes]
    counts = np.bincount(kinds, minlength=256)
    # Each kind's summed position, for the signed volume of its triangles about the origin.
    places = np.stack([np.bincount(kinds, i, 256) for i in np.unravel_index(cubes, codes.shape)], 1)
    found = [
        (kind, triangle) for kind in np.flatnonzero(counts) for triangle in _triangles(int(kind))
    ]
    owner = np.array([kind for kind, _ in found])
    a, b, c = np.moveaxis(np.array([triangle for _, triangle in found]) * spacing_kji, 1, 0)
    normals = np.cross(b - a, c - a)
    area = counts[owner] @ np.linalg.norm(normals, axis=1) / 2
    volume = (normals * (counts[owner, None] * a + places[owner] * spacing_kji)).sum() / 6
    return float(area), float(abs(volume))


@cache
def _triangles(kind: int) -> list[Array]:
    """The cube's triangles between edge midpoints, facing away from the mask."""
    inside = {corner for bit, corner in enumerate(_CORNERS) if kind >> bit & 1}
    # Where a cube can be cut in two ways, pyradiomics keeps this corner's side joined.
    inverted = (1, 1, 0) in inside
    cut_off = set(_CORNERS) - inside if inverted else inside
    following = dict(_face_segments(cut_off))
    triangles = []
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        points = np.mean(loop[::-1] if inverted else loop, axis=1)
        triangles += _triangulated(points)
    return triangles


def _face_segments(cut_off: set[Corner]) -> Iterator[tuple[Edge, Edge]]:
    """Walking around each face, join where a stretch of cut-off corners begins to where it ends."""
    for axis, side in itertools.product(range(3), (0, 1)):
        square = [(0, 0), (1, 0), (1, 1), (0, 1)][:: 1 if side else -1]
        ring = [((side, *pair) * 2)[3 - axis : 6 - axis] for pair in square]
        for start in range(4):
            if ring[start] in cut_off and ring[start - 1] not in cut_off:
                end = start
                while ring[(end + 1) % 4] in cut_off:
                    end += 1
                yield (ring[start], ring[start - 1]), (ring[end % 4], ring[(end + 1) % 4])


def _triangulated(points: Array) -> list[Array]:
    """Like the classic tables: the largest, flattest fan or zigzag; for a heptagon, the fullest."""
    count = len(points)
    patterns = [[(0, n, n + 1) for n in range(1, count - 1)]]
    if count == 6:
        patterns += [
            [(0, 1, 2), (0, 2, 3), (0, 3, 5), (3, 4, 5)],
            [(0, 1, 3), (1, 2, 3), (0, 3, 4), (0, 4, 5)],
        ]
    choices = points[np.concatenate([np.add(patterns, turn) % count for turn in range(count)])]
    a, b, c = np.moveaxis(choices - 0.5, 2, 0)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=2).sum(axis=1)
    bulges = (a * normals).sum(axis=(1, 2))
    areas = areas.round(9)
    bulges = np.abs(bulges).round(9)
    preference = (-areas, -bulges) if count == 7 else (bulges, -areas)
    return list(choices[np.lexsort(preference)[0]])
