"""A DICOM series as volumes."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.dicom_files import quietly
from GliomaGraderLib.io.dicom_frames import Frame
from GliomaGraderLib.io.dicom_index import DicomSeries
from GliomaGraderLib.io.dicom_slices import Slice, read_slices, sorted_volumes
from GliomaGraderLib.io.dicom_stack import OTHER_TYPES, check_planes_on, grid_through
from GliomaGraderLib.io.dwi_parts import SAME_ECHO_MS
from GliomaGraderLib.io.volumes import check_size

_LONG_ECHO_KINDS = ("t2", "flair")
_MOST_STRAY_SHARE = 0.5  # of the stack's frames; more are a second stack, not a localiser


@quietly()
def read_series(series: DicomSeries, kind: str) -> Volume:
    volumes = series_slices(series, kind)
    grid = stack_grid(volumes[0], series.name)
    for volume in volumes[1:]:
        check_planes_on(grid, [each.grid for each in volume], range(len(volume)), series.name)
    states_b_values = any(volume[0].weighting.b_value is not None for volume in volumes)
    return Volume(
        series.name,
        [_image(volume, grid, displayed=kind == "adc") for volume in volumes],
        b_values=tuple(volume[0].b_value for volume in volumes) if states_b_values else None,
        times_s=_times_s([volume[0].frame for volume in volumes]),
        acquisition=series.acquisition,
        notes=tuple(_notes(series, volumes[0][0].frame)),
    )


def series_slices(series: DicomSeries, kind: str) -> list[list[Slice]]:
    """The slices of each volume, when the series is read as this kind."""
    check_size(series.name, (*series.stack[0].shape[::-1], 1, len(series.stack)))
    if any(not min(frame.shape) for frame in series.frames):
        raise InputError(f"A file of {series.name} is truncated: it holds no image.")
    if series.tag("SamplesPerPixel", 1) != 1:
        raise InputError(f"{series.name} holds colour pictures, not MR magnitude images.")
    others = [f for f in series.frames if not f.types & (OTHER_TYPES | {"ADC"})]
    if len(set(others) - set(series.stack)) > _MOST_STRAY_SHARE * len(series.stack):
        raise InputError(f"The slices of {series.name} differ in size or direction.")
    frames = _without_derived_trace(series, _of_one_echo(series, kind))
    return sorted_volumes(read_slices(series, frames), series.name, dynamic=kind == "dynamic")


def stack_grid(volume: Sequence[Slice], name: str) -> Grid:
    return grid_through([each.grid for each in volume], range(len(volume)), name)


def _of_one_echo(series: DicomSeries, kind: str) -> list[Frame]:
    """The most T2-weighted echo for a T2 or FLAIR, and the least for any other."""
    if len({frame.position_mm for frame in series.stack}) == len(series.stack):
        return series.stack
    echoes_ms = [frame.echo_ms or 0 for frame in series.stack]
    wanted_ms = max(echoes_ms) if kind in _LONG_ECHO_KINDS else min(echoes_ms)
    kept = [f for f in series.stack if abs((f.echo_ms or 0) - wanted_ms) < SAME_ECHO_MS]
    if _b_values(series, kept) != _b_values(series, series.stack):
        raise InputError(
            f"The b-values of {series.name} have different echo times, which falsifies ADC."
        )
    return kept


def _b_values(series: DicomSeries, frames: Sequence[Frame]) -> set[float]:
    return {round(series.weightings[frame].b_value or 0, -1) for frame in frames}


def _without_derived_trace(series: DicomSeries, frames: list[Frame]) -> list[Frame]:
    """A trace that the scanner made from the directions would count them twice."""
    weightings = series.weightings
    directional = {each.b_value for each in weightings.values() if each.is_directional}
    return [
        frame
        for frame in frames
        if not (weightings[frame].is_trace and weightings[frame].b_value in directional)
    ]


def _image(volume: Sequence[Slice], grid: Grid, *, displayed: bool) -> sitk.Image:
    values = np.stack([each.values for each in volume])
    scalings = np.array([each.frame.scaling(displayed=displayed) for each in volume], np.float32)
    if (scalings != (1, 0)).any():
        slopes, intercepts = scalings.T[..., None, None]
        values = values.astype(np.float32) * slopes + intercepts
    return grid.image(values)


def _times_s(frames: Sequence[Frame]) -> tuple[float, ...] | None:
    for stated in ([f.start_s for f in frames], [f.offset_s for f in frames]):
        times_s = [time_s or 0.0 for time_s in stated]
        if len(frames) > 1 and (np.diff(times_s) > 0).all():
            return tuple(round(time_s - times_s[0], 3) for time_s in times_s)
    return None


def _notes(series: DicomSeries, used: Frame) -> list[str]:
    notes = []
    if strays := len(series.frames) - len(series.stack):
        notes.append(f"{strays} image(s) of another kind in series {series.number} were left out.")
    if np.ptp([frame.echo_ms or 0 for frame in series.stack]) >= SAME_ECHO_MS:
        notes.append(f"Of series {series.number}, the echo at {used.echo_ms or 0:g} ms was used.")
    return notes
