"""Volumes on their way between Slicer and its worker."""

from dataclasses import dataclass, field
from pathlib import Path

import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, voxels
from GliomaGraderLib.core.sources import Acquisition, Volume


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
class FramesFile:
    """`Frames` in a file, whose name changes when they do."""

    path: Path
