"""Volumes on their way between Slicer and its worker."""

import pickle
import uuid
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, voxels
from GliomaGraderLib.core.provenance import Sourced
from GliomaGraderLib.core.sources import Acquisition, Volume

T = TypeVar("T")
_FACTS = ("b_values", "times_s", "acquisition", "transform", "notes")
_SLAB_BYTES = 32_000_000
_ALIGNMENT_BYTES = 64


@dataclass(frozen=True, eq=False)
class Frames:
    """A volume as plain arrays, which either side can pass on without copying them."""

    name: str
    grid: Grid
    arrays: list[Array]
    b_values: tuple[float, ...] | None = None
    times_s: tuple[float, ...] | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)
    transform: Sourced[str] | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, volume: Volume) -> "Frames":
        """Views, which last as long as the volume does."""
        arrays = [voxels(frame) for frame in volume.frames]
        grid = Grid.of(volume.frames[0])
        return cls(volume.name, grid, arrays, **{name: getattr(volume, name) for name in _FACTS})

    def volume(self, images: list[sitk.Image] | None = None) -> Volume:
        """With `images`, if the arrays have been made into them before."""
        frames = images or [self.grid.image(array) for array in self.arrays]
        return Volume(self.name, frames, **{name: getattr(self, name) for name in _FACTS})


@dataclass(frozen=True)
class FramesFile:
    """`Frames` in a file that never changes: their description, and then their raw voxels."""

    path: Path

    @classmethod
    def writing(cls, frames: Frames, folder: Path) -> Generator[None, None, "FramesFile"]:
        first = frames.arrays[0]
        description = (replace(frames, arrays=[]), first.dtype, (len(frames.arrays), *first.shape))
        with (path := folder / f"{uuid.uuid4()}.frames").open("wb") as stream:
            pickle.dump(description, stream)
            stream.write(bytes(-stream.tell() % _ALIGNMENT_BYTES))
            for array in frames.arrays:
                for slab in slabs(array):
                    stream.write(np.ascontiguousarray(array[slab], first.dtype).data)
                    yield
        return cls(path)

    def frames(self) -> Frames:
        """Their voxels are read when they are used."""
        with self.path.open("rb") as stream:
            described, dtype, shape = pickle.load(stream)
            offset = stream.tell() + -stream.tell() % _ALIGNMENT_BYTES
        frames: Frames = described
        return replace(frames, arrays=list(np.memmap(self.path, dtype, "r", offset, shape)))


def slabs(array: Array) -> list[slice]:
    """Parts that can each be handled without holding up the window."""
    step = max(1, _SLAB_BYTES // max(array[0].nbytes, 1))
    return [slice(start, start + step) for start in range(0, len(array), step)]


def finished(steps: Generator[None, None, T]) -> T:
    """Without letting a window breathe in between."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        value: T = end.value
        return value
