"""Comparing the candidates that a folder has for one series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, upright, voxels
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.io.volumes import read_grid, stem_of
from GliomaGraderLib.preprocessing.diffusion import UnfittableError
from GliomaGraderLib.preprocessing.recognition import Found
from GliomaGraderLib.preprocessing.study import Series

# What a conversion to another format may change.
_CONVERTED_PLACE_MM = 0.1
_CONVERTED_VALUE = 1e-4  # of the brightest voxel


@dataclass(frozen=True)
class ReadRival:
    candidate: Found  # its source is what was read
    series: Series | None  # None for a mask
    warnings: list[str]

    def repeats(self, other: "ReadRival") -> bool:
        """Whether it is the other one, sent again under a new UID or converted to a file."""
        if self.series is None or other.series is None:
            return False
        are_alike = bool(self.candidate.dicom_number) == bool(other.candidate.dicom_number)
        if are_alike and _title(self.candidate) != _title(other.candidate):
            return False
        images = [upright(each.image) for each in (self.series, other.series)]
        if not Grid.of(images[0]).matches(Grid.of(images[1]), _CONVERTED_PLACE_MM):
            return False
        own, theirs = (voxels(image).astype(np.float32) for image in images)
        return bool(np.abs(own - theirs).max() <= _CONVERTED_VALUE * np.abs(own).max())


def _title(candidate: Found) -> str:
    """A series' number, or a file's name in whichever format."""
    number = candidate.dicom_number
    return number.partition(".")[0] if number else stem_of(Path(candidate.name))


def is_source_of(candidate: Found, volume: Volume) -> bool:
    first = candidate.source if isinstance(candidate.source, Path) else candidate.source.files[0]
    files = (volume.path,) if volume.path else volume.acquisition.files
    return any(path.name == first.name and path.resolve() == first.resolve() for path in files)


def may_lie_on(candidate: Found, grid: Grid) -> bool:
    """False only for a file whose header shows another lattice."""
    if not isinstance(candidate.source, Path) or candidate.kind == "dwi":
        return True
    try:
        return read_grid(candidate.source).shares_lattice(grid)
    except InputError:
        return True  # what is wrong with it is said when it is read


def nameless_warning(error: InputError, kind: str, parts: Sequence[Found]) -> str:
    """The error with "it" for each name, since a file's or folder's may be the patient's."""
    if isinstance(error, UnfittableError):
        return f"The folder's DWI gives no ADC: it {error.cause}."
    names = "|".join(
        re.escape(str(source.with_name(stem_of(source)))) + r"(\.\w+)+"
        if isinstance(source := part.source, Path)
        else re.escape(source.name)
        for part in parts
    )
    cause = re.sub(rf"(?i)({names})( with ({names}))*", "it", str(error))
    return f"The {SERIES_TITLES.get(kind, kind)} was left out: {cause[0].lower()}{cause[1:]}"
