"""What an image can be given as, and what its source says about it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.provenance import Sourced, ValueSource

PathLike: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Acquisition:
    """What DICOM tags say about a series."""

    patient_key: str = ""  # a digest: enough to tell two patients apart, and in no result
    study_date: str = ""
    age_years: float | None = None
    sex: str | None = None
    start_s: float | None = None
    sequence: str | None = None
    files: tuple[Path, ...] = ()
    echo_ms: float | None = None


@dataclass(frozen=True, eq=False)
class Volume:
    """One or more frames on one grid, and what their source says about them."""

    name: str  # for error messages only: it may identify the patient
    frames: list[sitk.Image]
    b_values: tuple[float, ...] | None = None
    times_s: tuple[float, ...] | None = None
    acquisition: Acquisition = Acquisition()
    header: dict[str, str] = field(default_factory=dict)
    path: Path | None = None  # if it is one file
    b_values_source: ValueSource = ValueSource.STORED_WITH_DWI
    transform: Sourced[str] | None = None  # of a NIfTI file whose qform and sform disagree
    unused_grid: Grid | None = None  # where the other of the two puts it
    notes: tuple[str, ...] = ()  # how it was read

    def warnings(self, title: str) -> tuple[str, ...]:
        if self.transform is None or self.transform["source"] == ValueSource.GIVEN:
            return ()
        used = self.transform["value"]
        other = "qform" if used == "sform" else "sform"
        return (
            f"The {title}'s qform and sform disagree about where it lies. The {used} was used; "
            f"name the file as FILE#{other} for the other.",
        )

    def single(self) -> sitk.Image:
        if len(self.frames) != 1:
            count = len(self.frames)
            held = "3 volumes or colour channels" if count == 3 else f"{count} volumes"
            raise InputError(f"{self.name} holds {held} where one is needed.")
        return self.frames[0]


@dataclass(frozen=True)
class DicomFiles:
    """DICOM files that lie anywhere, as Slicer's database lists a study."""

    files: tuple[Path, ...]
    name: str = "the DICOM study"

    def __str__(self) -> str:
        return self.name


Source: TypeAlias = PathLike | sitk.Image | Volume


# A sheet, a folder of study folders, or for each id the keywords of `grade`.
Cohort: TypeAlias = PathLike | Mapping[str, Mapping[str, Any]]
