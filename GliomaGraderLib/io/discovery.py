"""The series in a study folder, and reading any source of an image."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import straightened
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.sources import DicomFiles, Source, Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.io.b_values import frame_labels, stated_b_values
from GliomaGraderLib.io.dwi_parts import joined_dwi
from GliomaGraderLib.io.file_kinds import file_candidates, overlay_planes
from GliomaGraderLib.io.paths import split_selector, visible_files
from GliomaGraderLib.io.result_folder import is_output
from GliomaGraderLib.io.series_names import Candidate, propose
from GliomaGraderLib.io.series_words import b_from_name
from GliomaGraderLib.io.volumes import (
    check_one_patient,
    check_size,
    read_volume,
    split_frames,
    stem_of,
    suffix_of,
)

if TYPE_CHECKING:
    from GliomaGraderLib.io.dicom_index import DicomSeries

_NOT_DICOM = (".json", ".bval", ".bvec", ".txt", ".csv", ".html", ".md", ".raw")
_CONVERT_RTSTRUCT = (
    "convert it to a label map or a DICOM SEG, for example by loading it with Slicer's SlicerRT "
    "extension and saving it as .seg.nrrd"
)


@dataclass(frozen=True)
class Survey:
    """What a folder holds, before any voxel is read."""

    candidates: list[Candidate[Any]]
    warnings: list[str]


def survey(folder: Path | DicomFiles) -> Survey:
    if isinstance(folder, DicomFiles):
        return _dicom_survey(folder.files, folder.name)
    if not folder.is_dir():
        raise InputError(f"The study folder {folder} does not exist or is not a folder.")
    files = [path for path in visible_files(folder) if not is_output(path)]
    images = [path for path in files if suffix_of(path)]
    overlays = overlay_planes(images)
    dicom = _dicom_survey(files, str(folder))
    note = "Files ending in _ROI and a number are dcm2niix's overlays, and were not used as a mask."
    named = file_candidates([path for path in images if path not in overlays], folder)
    return Survey(dicom.candidates + named, dicom.warnings + ([note] if overlays else []))


def dicom_series(files: Sequence[Path], where: str) -> list[DicomSeries]:
    return [candidate.source for candidate in _dicom_survey(files, where).candidates]


def read_source(source: Source | DicomSeries, kind: str) -> Volume:
    """A file, a folder with one fitting DICOM series, an image in memory, or a found series."""
    if isinstance(source, Volume):
        return source
    if isinstance(source, str | os.PathLike) and is_dicom_path(Path(source)):
        parts = [read_source(series, kind) for series in named_series(Path(source), kind)]
        return joined_dwi(parts) if kind == "dwi" else parts[0]
    volume = _read(source, kind)
    frames = [straightened(frame, volume.name, nearest=kind == "mask") for frame in volume.frames]
    return replace(volume, frames=frames)


def is_dicom_path(path: Path) -> bool:
    plain = split_selector(path)[0]
    return plain.is_dir() or (not suffix_of(plain) and plain.exists())


def named_series(path: Path, kind: str) -> list[DicomSeries]:
    """The one series that the path names, or the parts of a DWI that has one for each b-value."""
    path, number = split_selector(path)
    dicom = _dicom_survey(visible_files(path) if path.is_dir() else [path], str(path))
    found = dicom.candidates
    if number and not (found := [c for c in found if number in _selectors(c.source)]):
        raise InputError(f"{path} holds no series {number}.")
    if not found:
        raise InputError(f"{path} {_why_no_images(path, dicom)}.")
    if len(found) == 1 and not found[0].source.is_structure_set:
        return [found[0].source]
    if fitting := propose(found).chosen.get(kind):
        return [candidate.source for candidate in fitting]
    if any(each.source.is_structure_set for each in found) and (kind == "mask" or not found[1:]):
        raise InputError(f"{path} is an RTSTRUCT, which is not read: {_CONVERT_RTSTRUCT}.")
    numbers = ", ".join(each.source.number for each in found)
    raise InputError(
        f"{path} holds {len(found)} series ({numbers}), so choose the "
        f"{SERIES_TITLES.get(kind, kind)} with {path}#NUMBER."
    )


def _selectors(series: DicomSeries) -> tuple[str, str]:
    return series.number, series.number.partition(".")[0]


def _why_no_images(path: Path, dicom: Survey) -> str:
    if dicom.warnings:
        return "is truncated or damaged DICOM"
    return "holds no DICOM images" if path.is_dir() else "is not NIfTI, NRRD, MHA or DICOM"


def _read(source: Any, kind: str) -> Volume:
    name = f"the {SERIES_TITLES.get(kind, kind)} image"
    if isinstance(source, sitk.Image):
        check_size(name, source.GetSize())
        return Volume(name, split_frames(source, name))
    if isinstance(source, str | os.PathLike):
        path, transform = split_selector(Path(source))
        volume = read_volume(path, transform)
        b_values = stated_b_values(path, volume) if kind == "dwi" else None
        volume = replace(volume, b_values=b_values, times_s=frame_labels(volume.header)[1])
        return _with_named_b_value(volume, stem_of(path))
    from GliomaGraderLib.io.dicom_index import DicomSeries
    from GliomaGraderLib.io.dicom_volumes import read_series

    if not isinstance(source, DicomSeries):
        raise InputError(
            f"Give {name} as a path or a SimpleITK.Image, not as {type(source).__name__}."
        )
    return _with_named_b_value(read_series(source, kind), source.description)


def _with_named_b_value(volume: Volume, name: str) -> Volume:
    if volume.b_values or len(volume.frames) > 1 or (b_value := b_from_name(name)) is None:
        return volume
    return replace(volume, b_values=(b_value,), b_values_source=ValueSource.FILE_NAMES)


def _dicom_survey(files: Sequence[Path], where: str) -> Survey:
    possible = [path for path in files if not suffix_of(path) and path.suffix not in _NOT_DICOM]
    if not possible:
        return Survey([], [])
    # pydicom is slow to import, and NIfTI studies never need it.
    from GliomaGraderLib.io.dicom_index import index_series
    from GliomaGraderLib.io.dicom_kinds import dicom_candidates

    index = index_series(possible, where)
    candidates = dicom_candidates(index.series)
    check_one_patient([each.source.acquisition for each in candidates if each.kind], where)
    warnings = []
    if index.damaged:
        warnings.append(f"{len(index.damaged)} DICOM file(s) are damaged, and were left out.")
    if any(series.is_structure_set for series in index.series):
        warnings.append(f"The folder's RTSTRUCT was not read. To use it, {_CONVERT_RTSTRUCT}.")
    return Survey(candidates, warnings)
