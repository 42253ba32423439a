"""The series in a study folder, and reading any source of an image."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import DicomFiles, Source, Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.io import series_names
from GliomaGraderLib.io.b_values import frame_labels, stated_b_values
from GliomaGraderLib.io.paths import visible_files
from GliomaGraderLib.io.result_folder import is_output
from GliomaGraderLib.io.series_names import Candidate
from GliomaGraderLib.io.volumes import check_size, read_volume, split_frames, stem_of, suffix_of

if TYPE_CHECKING:
    from GliomaGraderLib.io.dicom_index import DicomSeries

Found: TypeAlias = "Path | DicomSeries"

_NOT_DICOM = (".json", ".bval", ".bvec", ".txt", ".csv", ".html", ".md", ".raw")
_SHORTEST_DYNAMIC_SERIES = 4  # frames; two or three are echoes or repeats
_FEWEST_STRUCTURAL_SLICES = 8  # fewer are a localiser or a scout


def find_candidates(folder: Path | DicomFiles) -> list[Candidate[Found]]:
    if isinstance(folder, DicomFiles):
        return [_dicom_candidate(series) for series in dicom_series(folder.files, folder.name)]
    if not folder.is_dir():
        raise InputError(f"The study folder {folder} does not exist or is not a folder.")
    files = [path for path in visible_files(folder) if not is_output(path)]
    images = [path for path in files if suffix_of(path)]
    # A shared beginning is the patient's label, which may hold words such as "C" or "post".
    shared = os.path.commonprefix([path.name for path in images])  # noqa: RUF071
    label = re.sub(r"[^\W_]*$", "", shared)
    label = "" if series_names.kind_from_name(label) in SERIES_TITLES else label
    return [
        *(_file_candidate(path, label, folder) for path in images),
        *(_dicom_candidate(series) for series in dicom_series(files, str(folder))),
    ]


def dicom_series(files: Sequence[Path], where: str) -> list[DicomSeries]:
    possible = [path for path in files if not suffix_of(path) and path.suffix not in _NOT_DICOM]
    if not possible:
        return []
    # pydicom is slow to import, and NIfTI studies never need it.
    from GliomaGraderLib.io.dicom_index import index_series

    return index_series(possible, where)


def read_source(source: Source | DicomSeries, kind: str) -> Volume:
    """A file, a folder with one fitting DICOM series, an image in memory, or a found series."""
    if isinstance(source, Volume):
        return source
    if isinstance(source, sitk.Image):
        name = f"the {SERIES_TITLES.get(kind, kind)} image"
        check_size(name, source.GetSize(), source.GetNumberOfComponentsPerPixel())
        return Volume(name, split_frames(source))
    if hasattr(source, "headers"):
        from GliomaGraderLib.io.dicom_volumes import read_series

        return read_series(source, real_world_values=kind == "adc")  # type: ignore[arg-type]
    path = Path(source)
    if is_dicom_path(path):
        return read_source(only_series(path, kind), kind)
    volume = read_volume(path)
    b_values = stated_b_values(path, volume) if kind == "dwi" else None
    return replace(volume, b_values=b_values, times_s=frame_labels(volume.header)[1])


def is_dicom_path(path: Path) -> bool:
    return not suffix_of(path) and split_series_number(path)[0].exists()


def split_series_number(path: Path) -> tuple[Path, str | None]:
    """`export#7` means series 7 of the folder `export`."""
    numbered = re.fullmatch(r"(.*)#(\d+)", str(path), re.DOTALL)
    return (Path(numbered[1]), numbered[2]) if numbered and not path.exists() else (path, None)


def only_series(path: Path, kind: str) -> DicomSeries:
    path, number = split_series_number(path)
    found = dicom_series(visible_files(path) if path.is_dir() else [path], str(path))
    if number and not (found := [s for s in found if s.tag("SeriesNumber") == int(number)]):
        raise InputError(f"{path} holds no series {number}.")
    if not found:
        cause = "holds no DICOM images" if path.is_dir() else "is not NIfTI, NRRD, MHA or DICOM"
        raise InputError(f"{path} {cause}.")
    if len(found) == 1:
        return found[0]
    fitting = series_names.propose(map(_dicom_candidate, found)).chosen.get(kind, [])
    if len(fitting) != 1:
        title = SERIES_TITLES.get(kind, kind)
        raise InputError(
            f"{path} holds {len(found)} series, so choose the {title} with {path}#NUMBER."
        )
    return fitting[0].source  # type: ignore[return-value]


def _file_candidate(path: Path, label: str, folder: Path) -> Candidate[Found]:
    stem = stem_of(path).removeprefix(label)
    candidate: Candidate[Found] = series_names.candidate_from_name(path, stem)
    kind = candidate.kind
    if suffix_of(path) == ".seg.nrrd":
        kind = "mask"
    elif (
        kind is None
        and path.parent != folder
        and series_names.says(stem_of(path), "image|volume|data")
    ):
        kind = series_names.kind_from_name(path.parent.name)
    return replace(candidate, kind=kind, name=path.name, evidence="the file's name")


def _dicom_candidate(series: DicomSeries) -> Candidate[Found]:
    text = str(series.tag("SeriesDescription") or series.tag("ProtocolName"))
    named: Candidate[Found] = series_names.candidate_from_name(series, text)
    number = series.tag("SeriesNumber", "without a number")
    kind, cue = _dicom_kind(series, text, named)
    return replace(
        named,
        name=f"{number}: {text}",
        kind=kind,
        dicom_number=str(number),
        evidence=f"DICOM series {number}, by {cue}",
        derived=named.derived or "DERIVED" in series.image_type,
        start_s=series.acquisition.start_s,
    )


def _dicom_kind(series: DicomSeries, text: str, named: Candidate[Found]) -> tuple[str | None, str]:
    from GliomaGraderLib.io.dicom_volumes import slice_positions_mm

    if series.is_segmentation:
        return "mask", "its class"
    if (
        series.tag("Modality") != "MR"
        or series.image_type
        & {"LOCALIZER", "SCREEN SAVE", "P", "PHASE", "FA", "EADC", "EXP", "SUB"}
        or series.tag("SamplesPerPixel", 1) != 1
        or series_names.names_another_kind(text)
    ):
        return None, "its type"
    if "ADC" in series.image_type or named.kind == "adc":
        return "adc", "its image type or description"
    if series.diffusion_weighted or named.kind == "dwi":
        return "dwi", "its b-value or description"
    echo_ms = series.tag("EchoTime") or series.tag("EffectiveEchoTime")
    inversion_ms = series.tag("InversionTime") or series.tag("InversionTimes")
    timed = series_names.kind_from_timing(series.tag("RepetitionTime"), echo_ms, inversion_ms)
    kind = named.kind or timed
    if kind == "t2" and timed == "flair":
        return "flair", "its timing"
    if kind == "flair" and timed == "t1":
        kind = "t1"
    positions = slice_positions_mm(series)
    if positions is not None and len(planes := set(positions)) > 1:
        if kind in ("t1", "t1c") and len(positions) >= _SHORTEST_DYNAMIC_SERIES * len(planes):
            return "dynamic", "its repeated frames"
        if len(planes) < _FEWEST_STRUCTURAL_SLICES:
            return None, "its few slices"
    agent = str(series.tag("ContrastBolusAgent")).strip().casefold() not in ("", "no", "none")
    if (
        kind == "t1"
        and (agent or series_names.names_contrast(text))
        and not named.said_pre_contrast
    ):
        return "t1c", "its contrast agent"
    return kind, "its description" if named.kind else "its timing"
