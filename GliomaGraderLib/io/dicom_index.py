"""Which DICOM series a folder holds, from the headers alone."""

import hashlib
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pydicom
from pydicom.errors import InvalidDicomError
from pydicom.valuerep import DA, DT

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Acquisition
from GliomaGraderLib.io.volumes import check_one_patient

SEGMENTATION_STORAGE = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")
_YEARS_PER_UNIT = {"Y": 1, "M": 1 / 12, "W": 1 / 52, "D": 1 / 365}
# Standard, Siemens, GE, Philips and UIH.
_B_VALUE_TAGS = (0x00189087, 0x0019100C, 0x00431039, 0x20011003, 0x00651009)
_UNWEIGHTED_UP_TO = 10  # s/mm²; scanners state a few for their b = 0 volumes
_OLDEST_FROM_BIRTH_DATE_YEARS = 110
_EPOCH = datetime(1900, 1, 1)


@dataclass(frozen=True)
class DicomSeries:
    name: str
    files: tuple[Path, ...]
    headers: tuple[pydicom.Dataset, ...]

    def tag(self, keyword: str, default: Any = "") -> Any:
        return first_value(self.headers[0], keyword, default)

    @property
    def image_type(self) -> set[str]:
        return {str(part).upper() for part in self.tag("ImageType", ())}

    @property
    def is_segmentation(self) -> bool:
        return self.tag("SOPClassUID") in SEGMENTATION_STORAGE

    @property
    def diffusion_weighted(self) -> bool:
        return any(_b_value(header) > _UNWEIGHTED_UP_TO for header in self.headers)

    @property
    def acquisition(self) -> Acquisition:
        identity = f"{self.tag('PatientID')}|{self.tag('PatientName')}".casefold()
        letters = "".join(filter(str.isalnum, identity))
        starts = [start for header in self.headers if (start := start_s(header)) is not None]
        sequence = [self.tag(name) for name in ("ScanningSequence", "RepetitionTime", "FlipAngle")]
        return Acquisition(
            patient_key=hashlib.sha256(letters.encode()).hexdigest(),
            study_date=str(self.tag("StudyDate")),
            age_years=self._age_years(),
            sex=sex if (sex := self.tag("PatientSex")) in ("F", "M") else None,
            start_s=min(starts, default=None),
            sequence=_sequence_summary(*sequence) if all(sequence[:2]) else None,
            files=self.files,
        )

    def _age_years(self) -> float | None:
        stated = re.fullmatch(r"(\d+)([YMWD]?)", str(self.tag("PatientAge")).strip().upper())
        if stated and int(stated[1]) > 0:
            return int(stated[1]) * _YEARS_PER_UNIT[stated[2] or "Y"]
        try:
            days = (DA(self.tag("StudyDate")) - DA(self.tag("PatientBirthDate"))).days
        except (TypeError, ValueError):
            return None
        # Anonymisers write the study date or the year 1900 for a birth date.
        return float(days // 365.25) if 0 < days < _OLDEST_FROM_BIRTH_DATE_YEARS * 365 else None


def first_value(header: pydicom.Dataset, keyword: str, default: Any = "") -> Any:
    """The tag's value, at the top level or in the functional groups of an enhanced file."""
    places = [header]
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if keyword not in header and header.get(groups):
            places += [g.value[0] for g in header[groups].value[0] if g.VR == "SQ" and g.value]
    found = (place.get(keyword) for place in places)
    return next((value for value in found if value is not None and value != ""), default)


def start_s(header: pydicom.Dataset) -> float | None:
    """When the scan began, in seconds from an arbitrary day."""
    date = header.get("AcquisitionDate") or header.get("SeriesDate") or header.get("StudyDate")
    clock = header.get("AcquisitionTime") or header.get("SeriesTime")
    stamp = header.get("AcquisitionDateTime") or (clock and f"{date or '19000101'}{clock}")
    try:
        moment: datetime | None = DT(str(stamp).replace(":", "")) if stamp else None
    except ValueError:
        return None
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds() if moment else None


def index_series(files: Iterable[Path], where: str) -> list[DicomSeries]:
    """The image series among the files, in the order of their numbers; all of one patient."""
    instances: dict[str, dict[str, tuple[Path, pydicom.Dataset]]] = defaultdict(dict)
    for path in files:
        if (header := _read_header(path)) and "Rows" in header:
            instance = str(header.get("SOPInstanceUID", path))
            instances[str(header.get("SeriesInstanceUID"))][instance] = (path, header)
    found = []
    for instances_of_series in instances.values():
        paths, headers = zip(*instances_of_series.values(), strict=True)
        number = headers[0].get("SeriesNumber") or "without a number"
        found.append(DicomSeries(f"series {number} in {where}", paths, headers))
    check_one_patient([series.acquisition for series in found], where)
    return sorted(found, key=lambda series: int(series.tag("SeriesNumber", 0)))


def _read_header(path: Path) -> pydicom.Dataset | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return pydicom.dcmread(path, stop_before_pixels=True)
    except InvalidDicomError:
        return None
    except Exception as error:
        raise InputError(f"{path} is a truncated or damaged DICOM file.") from error


def _b_value(header: pydicom.Dataset) -> float:
    """Only to recognise a diffusion series; dcm2niix reads the values that are fitted."""
    for frame in header.get("PerFrameFunctionalGroupsSequence", ()):
        for diffusion in frame.get("MRDiffusionSequence", ()):
            if (diffusion.get("DiffusionBValue") or 0) > _UNWEIGHTED_UP_TO:
                return float(diffusion.DiffusionBValue)
    vendor = str(header.get("Manufacturer", "")).upper()
    for tag, owner in zip(_B_VALUE_TAGS, ("", "SIEMENS", "GE", "PHILIPS", "UIH"), strict=True):
        if tag in header and vendor.startswith(owner):
            number = re.match(r"(?:b'|\[)?\s*(\d+\.?\d*)", str(header[tag].value))
            if number and (value := float(number[1]) % 1e9) > _UNWEIGHTED_UP_TO:
                return value
    return 0.0


def _sequence_summary(scanning: Any, repetition_ms: float, flip_degrees: float | str) -> str:
    family = "gradient echo" if "GR" in scanning else "spin echo"
    flip = f", flip {float(flip_degrees):.0f}°" if flip_degrees else ""
    return f"{family}, TR about {float(f'{repetition_ms:.1g}'):g} ms{flip}"
