"""What travels between Slicer and its worker, through a private temporary folder."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, voxels
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import Acquisition, Volume
from GliomaGraderLib.core.vocabulary import Role

REQUEST, REPLY, PROGRESS = "request", "reply", "progress"


@dataclass(frozen=True, eq=False)
class Frames:
    """A volume as plain arrays, which either side can pass on without copying them."""

    name: str
    grid: Grid
    arrays: list[Array]
    b_values: tuple[float, ...] | None = None
    times_s: tuple[float, ...] | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)

    @classmethod
    def of(cls, volume: Volume) -> "Frames":
        arrays = [voxels(frame).copy() for frame in volume.frames]
        grid = Grid.of(volume.frames[0])
        return cls(volume.name, grid, arrays, volume.b_values, volume.times_s, volume.acquisition)

    @classmethod
    def of_image(cls, name: str, image: sitk.Image) -> "Frames":
        return cls.of(Volume(name, [image]))

    def volume(self) -> Volume:
        frames = [self.grid.image(array) for array in self.arrays]
        return Volume(self.name, frames, self.b_values, self.times_s, self.acquisition)


@dataclass(frozen=True)
class Parcel:
    """`Frames` in a file, whose name changes when they do."""

    path: Path


@dataclass(frozen=True)
class Parts:
    """Segments for the scene."""

    grid: Grid
    masks: dict[Role, Array]


@dataclass(frozen=True)
class Graded:
    result: Result
    maps: dict[str, Frames]
    parts: Parts | None  # the automatic segmentation, or what was added to a drawn one
    centre_mm: tuple[float, ...] | None


def save(path: Path, content: Any) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as stream:
        pickle.dump(content, stream, protocol=5)
    partial.replace(path)


def load(path: Path) -> Any:
    with path.open("rb") as stream:
        return pickle.load(stream)
