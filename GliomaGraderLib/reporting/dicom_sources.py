"""The images that a DICOM export refers to, and what it takes over from them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DA, TM, format_number_as_ds

from GliomaGraderLib.core.geometry import Grid, oriented_as, straightened
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.io.dicom_files import value_of
from GliomaGraderLib.io.dicom_slices import Slice
from GliomaGraderLib.io.dicom_volumes import series_slices, stack_grid
from GliomaGraderLib.io.discovery import dicom_series
from GliomaGraderLib.preprocessing.alignment import AlignedStudy

# They must be present, but may be empty. A PACS files the export by them, so they stay as they are.
_IDENTIFIERS = ("PatientID", "PatientName", "AccessionNumber", "StudyID", "ReferringPhysicianName")
_DATES_AND_TIMES = {"PatientBirthDate": DA, "StudyDate": DA, "StudyTime": TM}
_OPTIONAL = ("IssuerOfPatientID", "StudyDescription", "PositionReferenceIndicator")
_SAME_PLACE_MM = 1.0  # other readers round the slices' positions in other ways


class NotExportableError(Exception):
    """Its text is the cause, and names nobody."""


@dataclass(frozen=True)
class SourceImages:
    """One volume of the reference series."""

    slices: Sequence[Slice]
    grid: Grid

    @classmethod
    def of(cls, aligned: AlignedStudy) -> "SourceImages":
        reference = aligned.study.series[aligned.study.reference]
        found = dicom_series(reference.acquisition.files, reference.name)
        if not found:
            raise NotExportableError("the study's files are gone")
        kind = "dwi" if reference.b_values else aligned.study.reference
        slices = series_slices(found[0], kind)[0]
        grid = stack_grid(slices, reference.name)
        as_read = straightened(grid.image(np.zeros(grid.shape, np.uint8)), reference.name)
        now = oriented_as(reference.image, Grid.of(as_read))
        if not Grid.of(now).matches(Grid.of(as_read), _SAME_PLACE_MM):
            raise NotExportableError("the images were moved or cropped after they were read")
        return cls(slices, grid)

    def stand_in(self) -> pydicom.Dataset:
        """A classic MR image with valid patient and study tags, whatever the scanner wrote."""
        header = self.slices[0].frame.header
        dataset = pydicom.Dataset()
        for keyword in _IDENTIFIERS:
            setattr(dataset, keyword, str(value_of(header, keyword) or ""))
        for keyword, parse in _DATES_AND_TIMES.items():
            setattr(dataset, keyword, _if_valid(value_of(header, keyword), parse))
        for keyword in _OPTIONAL:
            if value := value_of(header, keyword):
                setattr(dataset, keyword, str(value))
        sex = str(value_of(header, "PatientSex")).strip().upper()
        dataset.PatientSex = sex if sex in ("F", "M", "O") else ""
        for keyword in ("StudyInstanceUID", "SeriesInstanceUID"):
            if not (uid := value_of(header, keyword)):
                raise NotExportableError(f"the study has no {keyword}")
            setattr(dataset, keyword, uid)
        # Anonymisers remove it. A viewer then goes by the references to the images.
        dataset.FrameOfReferenceUID = value_of(header, "FrameOfReferenceUID") or hd.UID()
        dataset.Modality = "MR"
        dataset.SOPClassUID = MRImageStorage
        dataset.SOPInstanceUID = hd.UID()
        return dataset

    def as_classic_slices(self) -> list[pydicom.Dataset]:
        """Enhanced files, mosaics and series with a UID for each slice all look alike here."""
        common = self.stand_in()
        plane = self.slices[0].grid
        common.Rows, common.Columns = plane.shape[1:]
        common.PixelSpacing = _decimal_strings(plane.spacing_mm[1::-1])
        common.ImageOrientationPatient = _decimal_strings(
            np.reshape(plane.direction, (3, 3)).T[:2].ravel()
        )
        gap_mm = abs(self.grid.steps_mm[:, 2] @ self.slices[0].normal)
        common.SliceThickness = common.SpacingBetweenSlices = format_number_as_ds(float(gap_mm))
        datasets = []
        for each in self.slices:
            dataset = copy.deepcopy(common)
            dataset.SOPInstanceUID = hd.UID()
            dataset.ImagePositionPatient = _decimal_strings(each.grid.origin_mm)
            datasets.append(dataset)
        return datasets

    def as_evidence(self) -> list[pydicom.Dataset]:
        """One for each file, under its true UIDs."""
        common = self.stand_in()
        datasets = []
        for header in {each.frame.path: each.frame.header for each in self.slices}.values():
            dataset = copy.deepcopy(common)
            for keyword in ("SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID"):
                setattr(dataset, keyword, header[keyword].value)
            datasets.append(dataset)
        return datasets


def new_series(number: int, description: str) -> dict[str, Any]:
    """The keywords with which highdicom makes an instance of ours."""
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "series_description": description,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": "GliomaGrader",
        "manufacturer_model_name": "GliomaGrader",
        "software_versions": __version__,
        "device_serial_number": "none",
    }


def _if_valid(value: Any, parse: Any) -> str:
    text = str(value or "")
    try:
        parse(text)
    except ValueError:
        return ""
    return text if text.replace(".", "", 1).isdigit() else ""


def _decimal_strings(numbers: Any) -> list[str]:
    return [format_number_as_ds(round(float(number), 9)) for number in numbers]
