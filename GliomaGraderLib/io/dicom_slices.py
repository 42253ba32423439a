"""The slices of a DICOM series, sorted into volumes by what each one's own header states."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, voxels
from GliomaGraderLib.io.dicom_diffusion import Weighting
from GliomaGraderLib.io.dicom_frames import Frame
from GliomaGraderLib.io.dicom_index import DicomSeries
from GliomaGraderLib.io.dicom_pixels import stored_values
from GliomaGraderLib.io.dicom_stack import plane_grid, slice_numbers

_SAME_B_VALUE = 0.02  # relative; the slices of one volume differ by rounding at most


@dataclass(frozen=True, eq=False)
class Slice:
    frame: Frame  # for a mosaic, the whole sheet
    grid: Grid  # one voxel thick
    values: Array  # as stored
    weighting: Weighting

    @property
    def b_value(self) -> float:
        return self.weighting.b_value or 0.0

    @property
    def normal(self) -> Array:
        return np.array(self.grid.direction[2::3])

    @cached_property
    def checksum(self) -> int:
        return zlib.crc32(np.ascontiguousarray(self.values).data)


def read_slices(series: DicomSeries, frames: Sequence[Frame]) -> list[Slice]:
    if not all(frame.is_placed or frame.is_mosaic for frame in frames):
        raise InputError(f"The images of {series.name} do not state their position and pixel size.")
    try:
        files = stored_values({frame.file for frame in frames})
        pictures = {frame: files[frame.file][frame.index] for frame in frames}
    except MemoryError:
        raise
    except Exception as error:  # the decoders raise whatever the damage leads to
        if isinstance(error, OSError) and error.strerror:
            raise InputError(
                f"A file of {series.name} cannot be decoded: {error.strerror}."
            ) from error
        raise InputError(f"A file of {series.name} is truncated or cannot be decoded.") from error
    if not frames[0].is_mosaic:
        return [
            Slice(f, plane_grid(f), values, series.weightings[f]) for f, values in pictures.items()
        ]
    from GliomaGraderLib.io.dicom_mosaics import unpacked_mosaics

    slices = []
    for frame, volume in unpacked_mosaics(pictures, series.name).items():
        grid = Grid.of(volume)
        for k, values in enumerate(voxels(volume).copy()):
            box = (slice(k, k + 1), *(slice(0, length) for length in values.shape))
            slices.append(Slice(frame, grid.cropped(box), values, series.weightings[frame]))
    return slices


def sorted_volumes(slices: Sequence[Slice], name: str, *, dynamic: bool) -> list[list[Slice]]:
    """Each volume's slices along their normal; the volumes in the order of their acquisition."""
    numbers = slice_numbers(np.array([each.grid.origin_mm for each in slices]), slices[0].normal)
    planes: list[list[Slice]] = [[] for _ in range(numbers.max() + 1)]
    for number, each in zip(numbers, slices, strict=True):
        planes[number].append(each)
    planes = _without_repeats(planes, dynamic=dynamic)
    if len({len(plane) for plane in planes}) > 1:
        raise InputError(
            f"Slices are missing from {name}, or some of its positions have two different images."
        )
    if any(each.weighting.is_weighted for each in slices):
        ordered = [sorted(plane, key=_diffusion_order) for plane in planes]
    else:
        ordered = [_in_order_of_time(plane, name) for plane in planes]
    volumes = [list(volume) for volume in zip(*ordered, strict=True)]
    for volume in volumes:
        b_values = [each.b_value for each in volume]
        if not np.allclose(b_values, b_values[0], rtol=_SAME_B_VALUE, atol=1):
            raise InputError(f"Slices are missing from {name}: its positions differ in b-values.")
    return sorted(volumes, key=lambda volume: _acquisition_order(volume[0]))


def _without_repeats(planes: list[list[Slice]], *, dynamic: bool) -> list[list[Slice]]:
    """An image that was sent twice has the same pixels, whatever its UID and number."""
    is_timed = len({each.frame.moment for each in planes[0]}) > 1

    def identity(each: Slice) -> object:
        moment = each.frame.moment if is_timed else each.frame.instance
        return each.weighting, each.checksum, moment if dynamic else None

    distinct = [list({identity(each): each for each in plane}.values()) for plane in planes]
    most: dict[float, int] = defaultdict(int)
    for plane in distinct:
        for b_value in {each.b_value for each in plane}:
            most[b_value] = max(most[b_value], sum(each.b_value == b_value for each in plane))
    # Slices beyond the head may be blank in every volume, and are no repeats.
    for plane, kept in zip(planes, distinct, strict=True):
        for each in [each for each in plane if each not in kept]:
            if sum(other.b_value == each.b_value for other in kept) < most[each.b_value]:
                kept.append(each)
    return distinct


def _diffusion_order(each: Slice) -> tuple[object, ...]:
    return each.b_value, each.weighting.gradient, each.frame.moment, each.checksum


def _acquisition_order(each: Slice) -> tuple[object, ...]:
    return each.frame.moment, each.frame.instance


def _in_order_of_time(plane: list[Slice], name: str) -> list[Slice]:
    if len(set(map(_acquisition_order, plane))) < len(plane):
        raise InputError(
            f"{name} has {len(plane)} images at each position, and no b-value, time or number "
            "that tells them apart."
        )
    return sorted(plane, key=_acquisition_order)
