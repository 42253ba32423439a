"""The texture matrices of a region, which every feature set is built on."""

import itertools
from collections.abc import Sequence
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
    # Rounding may leave the quotient one bin low, but not high.
    below = ((values - first_edge) * ((1 - 1e-6) / width)).astype(np.intp)
    return np.asarray(below + 1 + (values >= edges[1:].take(below)))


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
    """How many runs, zones or dependences there are of each level and size."""

    levels: Array
    sizes: Array
    counts: Array  # by direction, level and size

    @classmethod
    def of(cls, levels: Array, sizes: Array) -> "Sizes":
        """From the level and the size of each."""
        occurs = np.bincount(sizes) > 0
        columns = np.cumsum(occurs) - 1
        counts = _pair_counts(levels, columns[sizes], (int(levels.max()) + 1, columns[-1] + 1))
        return cls(np.arange(1, len(counts)), np.flatnonzero(occurs), counts[None, 1:])

    def pooled(self) -> "Sizes":
        return Sizes(self.levels, self.sizes, self.counts.sum(axis=0, keepdims=True))


def _pair_counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    cells = rows * shape[1]
    cells += columns
    counts = np.zeros(shape, np.intp)
    np.add.at(counts.ravel(), cells, 1)  # bincount would first look for the highest
    return counts


class Region:
    """A mask as a padded, flat array, in which each direction is a step; shared by all series."""

    def __init__(self, mask: Mask, offsets: Sequence[Offset] = OFFSETS_3D) -> None:
        self.padded = np.pad(np.ascontiguousarray(mask), 1)
        self.offsets = offsets
        self.positions = np.flatnonzero(self.padded)
        self.steps = [int(np.dot(offset, self.padded.strides)) for offset in offsets]

    def has_line(self, direction: int) -> bool:
        """Whether any line in that direction meets two voxels, adjacent or not."""
        indices = np.argwhere(self.padded)
        offset = np.array(self.offsets[direction])
        lines = indices - indices[:, [np.flatnonzero(offset)[0]]] * offset
        return len(np.unique(lines, axis=0)) < len(lines)

    def neighbour_sums(self, flat: Array) -> Array:
        """For each of the region's voxels."""
        sums = np.zeros_like(flat)
        for step in self.steps:
            sums[step:] += flat[:-step]
            sums[:-step] += flat[step:]
        return sums.take(self.positions)

    @cached_property
    def neighbour_counts(self) -> Array:
        return self.neighbour_sums(self.padded.ravel().view(np.uint8))


class Texture:
    """`levels` are the grey levels, from 1, of the region's voxels in array order."""

    def __init__(self, region: Region, levels: Array) -> None:
        self.region = region
        self.levels = levels.astype(np.intp, copy=False)
        self.histogram = np.bincount(self.levels)
        self.present = np.flatnonzero(self.histogram)
        # Zeros at the end let it be folded into rows of any step's length.
        length = region.padded.size + max(region.steps)
        self._flat = np.zeros(length, np.min_scalar_type(len(self.histogram)))
        self._flat[region.positions] = self.levels

    def cooccurrences(self) -> Array:
        """Symmetric counts between the `present` levels, for each direction that has a pair."""
        pairs = self._along_lines[0]
        pairs = pairs[pairs.any(axis=(1, 2))]
        return np.asarray(pairs + pairs.swapaxes(1, 2))

    def runs(self) -> Sizes:
        """For each direction in which the region is more than one voxel thick."""
        pairs, runs = self._along_lines
        used = [each.any() or self.region.has_line(n) for n, each in enumerate(pairs)]
        lengths = np.flatnonzero(runs.any(axis=(0, 1)))
        return Sizes(self.present, lengths, runs[:, :, lengths][used])

    @cached_property
    def _along_lines(self) -> tuple[Array, Array]:
        """By direction and `present` level: counts of the next voxel's level, and of run lengths.

        A voxel's successor begins the next run or continues its own, so the runs give both.
        """
        top = len(self.histogram)
        longest = max(self.region.padded.shape)
        present = self.present
        pairs = np.empty((len(self.region.steps), len(present), len(present)), np.int32)
        runs = np.empty((len(self.region.steps), len(present), longest + 1), np.int32)
        for direction, step in enumerate(self.region.steps):
            lines = self._flat[: len(self._flat) // step * step].reshape(-1, step).T.ravel()
            ends = np.flatnonzero(lines[:-1] != lines[1:])
            levels = lines[1:].take(ends).astype(np.intp)  # of the next run; 0 outside the region
            lengths = ends[1:] - ends[:-1]
            np.minimum(lengths, longest, out=lengths)
            runs[direction] = _pair_counts(levels[:-1], lengths, (top, longest + 1))[present]
            following = _pair_counts(levels[:-1], levels[1:], (top, top))
            following[present, present] = self.histogram[present] - runs[direction].sum(axis=1)
            pairs[direction] = following[present][:, present]
        return pairs, runs

    def zones(self) -> Sizes:
        """Connected voxels of one level, in the volume or within its slices."""
        import cc3d

        shape = self.region.padded.shape
        if not any(offset[0] for offset in self.region.offsets):
            shape = (1, -1, shape[2])  # side by side, where the padding keeps them apart
        volume = self._flat[: self.region.padded.size].reshape(shape)
        labelled = cc3d.connected_components(volume, connectivity=26)
        zone = labelled.ravel().take(self.region.positions).astype(np.intp) - 1
        sizes = np.bincount(zone)
        levels = np.empty_like(sizes)
        levels[zone] = self.levels
        return Sizes.of(levels, sizes)

    def dependences(self) -> Sizes:
        """A voxel's size is itself and its neighbours of the same level."""
        alike = np.ones(len(self._flat), np.uint8)
        for step in self.region.steps:
            same = (self._flat[step:] == self._flat[:-step]).view(np.uint8)
            alike[step:] += same
            alike[:-step] += same
        return Sizes.of(self.levels, alike.take(self.region.positions).astype(np.intp))

    def tone_differences(self) -> Array:
        """For each `present` level, its voxels' summed distance from their neighbours' mean."""
        total = self.region.neighbour_sums(self._flat.astype(np.uint16))  # holds 26 top levels
        count = self.region.neighbour_counts
        distance = np.abs(self.levels - total / np.maximum(count, 1)) * (count > 0)
        return np.bincount(self.levels, distance)[self.present]
