"""The texture matrices of a region, which every feature set is built on."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Mask

MAX_LEVELS = 2048
Offset = tuple[int, ...]
# One of each pair of opposite neighbours, as (k, j, i).
OFFSETS_3D: tuple[Offset, ...] = tuple(itertools.product((-1, 0, 1), repeat=3))[14:]
OFFSETS_IN_PLANE = tuple(offset for offset in OFFSETS_3D if offset[0] == 0)


def levels_of_width(values: Array, width: float) -> Array:
    """Grey levels from 1, with bin edges at multiples of the width."""
    if not width > 0:
        raise InputError(f"The bin width must be above 0, not {width:g}.")
    first_edge = values.min() - values.min() % width
    _check_levels((values.max() - first_edge) // width + 1, f"A bin width of {width:g}")
    edges = np.arange(first_edge, values.max() + 2 * width, width)
    return np.searchsorted(edges, values, side="right")


def levels_of_count(values: Array, count: int) -> Array:
    if count < 1:
        raise InputError(f"The bin count must be at least 1, not {count}.")
    _check_levels(count, f"A bin count of {count}")
    return np.searchsorted(np.histogram_bin_edges(values, count)[:-1], values, side="right")


def _check_levels(count: float, cause: str) -> None:
    if count > MAX_LEVELS:
        raise InputError(
            f"{cause} makes {count:,.0f} grey levels, over the limit of {MAX_LEVELS:,}."
        )


@dataclass(frozen=True)
class Sizes:
    """A sparse matrix: how many runs, zones or dependences there are of each level and size."""

    level: Array
    size: Array
    count: Array

    @classmethod
    def of(cls, levels: Array, sizes: Array) -> "Sizes":
        width = int(sizes.max()) + 1
        cells, counts = np.unique(levels.astype(np.int64) * width + sizes, return_counts=True)
        return cls(cells // width, cells % width, counts)

    @classmethod
    def pooled(cls, parts: Sequence["Sizes"]) -> "Sizes":
        levels = np.concatenate([np.repeat(part.level, part.count) for part in parts])
        return cls.of(levels, np.concatenate([np.repeat(part.size, part.count) for part in parts]))


class Region:
    """A mask's voxels as positions in a padded, flat array; shared by all series."""

    def __init__(self, mask: Mask, offsets: Sequence[Offset] = OFFSETS_3D) -> None:
        reach = int(np.abs(offsets).max())
        padded = np.pad(mask, reach)
        self.offsets = offsets
        self.shape = padded.shape
        self.positions = np.flatnonzero(padded)
        self.steps = [int(np.dot(offset, padded.strides)) for offset in offsets]

    def has_line(self, direction: int) -> bool:
        """Whether any line in that direction meets two voxels, adjacent or not."""
        indices = np.stack(np.unravel_index(self.positions, self.shape), axis=1)
        offset = np.array(self.offsets[direction])
        lines = indices - indices[:, [np.flatnonzero(offset)[0]]] * offset
        return len(np.unique(lines, axis=0)) < len(lines)


class Texture:
    """`levels` are the grey levels, from 1, of the region's voxels in array order."""

    def __init__(self, region: Region, levels: Array) -> None:
        self.region = region
        self.levels = levels.astype(np.int16)
        self._flat = np.zeros(np.prod(region.shape), np.int16)
        self._flat[region.positions] = self.levels
        self.histogram = np.bincount(self.levels)
        self.present = np.flatnonzero(self.histogram)

    def _neighbours(self, sign: int) -> Array:
        """A row for each direction; 0 outside the region."""
        positions = self.region.positions
        return np.stack([self._flat.take(positions + sign * step) for step in self.region.steps])

    @cached_property
    def _ahead(self) -> Array:
        return self._neighbours(1)

    @cached_property
    def _behind(self) -> Array:
        return self._neighbours(-1)

    def cooccurrences(self) -> Iterator[Array]:
        """Symmetric counts between the `present` levels, for each direction that has a pair."""
        width = len(self.histogram)
        rows = self.levels.astype(np.intp) * width
        for ahead in self._ahead:
            counts = np.bincount(rows + ahead, minlength=width**2).reshape(width, width)
            counts = counts[self.present][:, self.present]
            if counts.any():
                yield counts + counts.T

    def runs(self) -> Iterator[Sizes]:
        for direction, step in enumerate(self.region.steps):
            if self._ahead[direction].any() or self.region.has_line(direction):
                yield self._runs(step, np.flatnonzero(self._behind[direction] != self.levels))

    def _runs(self, step: int, starts: Array) -> Sizes:
        positions = self.region.positions[starts]
        levels = self.levels[starts]
        reaching = [np.bincount(levels, minlength=len(self.histogram))]
        while len(levels):
            positions = positions + step
            going = np.flatnonzero(self._flat.take(positions) == levels)
            positions = positions[going]
            levels = levels[going]
            reaching.append(np.bincount(levels, minlength=len(self.histogram)))
        ending = -np.diff(reaching, axis=0)
        size, level = np.nonzero(ending)
        return Sizes(level, size + 1, ending[size, level])

    def zones(self) -> Sizes:
        """Connected voxels of one level: merge along each direction, then follow to the root."""
        count = len(self.levels)
        number = np.zeros(len(self._flat), np.int32)
        number[self.region.positions] = root = np.arange(count, dtype=np.int32)
        for step, ahead in zip(self.region.steps, self._ahead, strict=True):
            same = np.flatnonzero(ahead == self.levels)
            a, b = root[same], root[number[self.region.positions[same] + step]]
            while len(apart := np.flatnonzero(a != b)):
                a, b = a[apart], b[apart]
                root[np.maximum(a, b)] = np.minimum(a, b)
                while not np.array_equal(root, further := root.take(root)):
                    root = further
                a, b = root[a], root[b]
        sizes = np.bincount(root)
        return Sizes.of(self.levels[np.flatnonzero(sizes)], sizes[sizes > 0])

    def dependences(self) -> Sizes:
        alike = sum((side == self.levels).sum(0, np.int8) for side in (self._ahead, self._behind))
        return Sizes.of(self.levels, np.asarray(alike) + 1)

    def tone_differences(self) -> Array:
        """For each `present` level, its voxels' summed distance from their neighbours' mean."""
        sides = (self._ahead, self._behind)
        total = sum(side.sum(0, np.int32) for side in sides)
        count = np.asarray(sum((side > 0).sum(0, np.int8) for side in sides))
        distance = np.abs(self.levels - total / np.maximum(count, 1)) * (count > 0)
        return np.bincount(self.levels, distance)[self.present]
