"""The voxels of a DICOM series, through dcm2niix."""

import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import dcm2niix
import numpy as np
import pydicom

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.b_values import stated_b_values
from GliomaGraderLib.io.dicom_index import DicomSeries, start_s
from GliomaGraderLib.io.volumes import check_size, read_volume

_PHILIPS_SCALE_SLOPE = 0x2005100E
_SAME_PLANE_MM = 0.05  # positions are stored as rounded text
_UNEVEN_GAP_RATIO = 1.3  # a missing slice doubles a gap; rounding does far less


def read_series(series: DicomSeries, *, real_world_values: bool = False) -> Volume:
    """Philips has two scalings: maps need the displayed one, other series the precise one."""
    slices = sum(int(header.get("NumberOfFrames") or 1) for header in series.headers)
    check_size(series.name, (series.tag("Columns"), series.tag("Rows"), 1, slices))
    _check_complete(series)
    with tempfile.TemporaryDirectory() as scratch:
        volumes = [
            replace(volume := read_volume(path), b_values=stated_b_values(path, volume))
            for path in _convert(series, Path(scratch), real_world_values=real_world_values)
        ]
    if not all(Grid.of(v.frames[0]).matches(Grid.of(volumes[0].frames[0])) for v in volumes):
        raise InputError(f"The slices of {series.name} do not form one volume.")
    frames = [frame for volume in volumes for frame in volume.frames]
    if "MOSAIC" in series.image_type and frames[0].GetDepth() == 1:
        raise InputError(f"The slice count of the mosaic {series.name} has been removed.")
    b_values = tuple(b for volume in volumes for b in volume.b_values or ())
    return Volume(
        series.name,
        frames,
        b_values=b_values if len(b_values) == len(frames) else None,
        times_s=_frame_times_s(series, len(frames)),
        acquisition=series.acquisition,
    )


def slice_positions_mm(series: DicomSeries) -> Array | None:
    """Each file's distance along the slice normal; None unless there is one slice a file."""
    headers = series.headers
    if series.image_type & {"MOSAIC", "VFRAME"} or not all(
        h.get("ImagePositionPatient") and h.get("ImageOrientationPatient") for h in headers
    ):
        return None
    normal = np.cross(*np.reshape(headers[0].ImageOrientationPatient, (2, 3)))
    distances = np.array([header.ImagePositionPatient for header in headers], float) @ normal
    ordered = np.sort(distances)
    planes = ordered[np.diff(ordered, prepend=-np.inf) > _SAME_PLANE_MM]
    return planes[np.searchsorted(planes, distances, side="right") - 1]


def _check_complete(series: DicomSeries) -> None:
    if (positions := slice_positions_mm(series)) is None:
        return
    gaps = np.diff(np.unique(positions))
    if len(set(Counter(positions).values())) > 1 or (
        gaps.size and gaps.max() > _UNEVEN_GAP_RATIO * gaps.min()
    ):
        raise InputError(f"Slices are missing from {series.name}, or are unevenly spaced.")


def _convert(series: DicomSeries, scratch: Path, *, real_world_values: bool) -> list[Path]:
    # Copies under plain names: dcm2niix takes a folder, and only ASCII paths on Windows.
    (scratch / "in").mkdir()
    for number, path in enumerate(series.files):
        shutil.copyfile(path, copy := scratch / "in" / f"{number}.dcm")
        if real_world_values and "PHILIPS" in str(series.tag("Manufacturer")).upper():
            _remove_scale_slope(copy)
    options = "-g i -b n -z n -m y -p y -f v%s -o . in"
    log = subprocess.run(
        [dcm2niix.bin, *options.split()],
        cwd=scratch,
        capture_output=True,
        encoding="ascii",
        errors="replace",
        check=False,
    )
    said = log.stdout + log.stderr
    if re.search("Missing images|Interslice distance varies", said):
        raise InputError(f"Slices are missing from {series.name}, or are unevenly spaced.")
    # "_ADC" is no map: it is the same series with Philips' derived trace volume left in.
    written = [p for p in sorted(scratch.glob("*.nii")) if not re.search("_ADC|_ph|_Tilt", p.name)]
    converted = sum(map(int, re.findall(r"Convert (\d+) DICOM", said)))
    if log.returncode or not written or converted < len(series.files):
        raise InputError(f"A file of {series.name} is truncated or cannot be decoded.")
    return written


def _remove_scale_slope(path: Path) -> None:
    """This leaves displayed values. dcm2niix's own switch for them ignores slopes that vary."""

    def remove(parent: pydicom.Dataset, element: pydicom.DataElement) -> None:
        if element.tag == _PHILIPS_SCALE_SLOPE:
            del parent[element.tag]

    dataset = pydicom.dcmread(path)
    dataset.walk(remove)
    dataset.save_as(path)


def _frame_times_s(series: DicomSeries, frames: int) -> tuple[float, ...] | None:
    positions = slice_positions_mm(series)
    one_per_frame = [
        header
        for number, header in enumerate(series.headers)
        if positions is None or positions[number] == positions[0]
    ]
    starts = {start_s(header) or 0.0 for header in one_per_frame}
    triggers = {float(header.get("TriggerTime") or 0) / 1000 for header in one_per_frame}
    for times in (starts, triggers):
        if len(times) == frames > 1:
            return tuple(time - min(times) for time in sorted(times))
    return None
