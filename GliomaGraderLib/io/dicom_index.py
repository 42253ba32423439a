"""Which DICOM series a folder holds, from the headers alone."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pydicom
from pydicom.uid import EnhancedMRImageStorage, MRImageStorage, RTStructureSetStorage
from pydicom.valuerep import DA

from GliomaGraderLib.core.sources import Acquisition
from GliomaGraderLib.io.dicom_diffusion import Weighting, weighting_of
from GliomaGraderLib.io.dicom_files import DicomFile, is_dicom, quietly, value_of
from GliomaGraderLib.io.dicom_frames import Frame, frames_of
from GliomaGraderLib.io.dicom_stack import main_stack, slice_count

_SEGMENTATION_STORAGE = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")
_MR_STORAGE = (MRImageStorage, EnhancedMRImageStorage)
_YEARS_PER_UNIT = {"Y": 1, "M": 1 / 12, "W": 1 / 52, "D": 1 / 365}
_OLDEST_FROM_BIRTH_DATE_YEARS = 110
# What the slices of one scan share, even where each has a series UID of its own.
_SCAN_TAGS = (
    "StudyInstanceUID", "SeriesNumber", "SeriesDescription", "ProtocolName", "Modality",
    "RepetitionTime", "InversionTime", "ContrastBolusAgent", "Rows", "Columns",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class DicomSeries:
    where: str
    number: str  # as in FOLDER#NUMBER; series that share a number are 4.1, 4.2 and so on
    frames: tuple[Frame, ...]

    @property
    def name(self) -> str:
        return f"series {self.number} in {self.where}"

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(frame.path for frame in self.frames))

    @cached_property
    def stack(self) -> list[Frame]:
        """The frames of its volumes, in an order that no file name or instance number changes."""
        return sorted(main_stack(self.frames), key=lambda f: (f.position_mm, f.echo_ms or 0))

    @cached_property
    def weightings(self) -> dict[Frame, Weighting]:
        return {frame: weighting_of(frame) for frame in self.stack}

    def tag(self, keyword: str, default: Any = "") -> Any:
        frame = self.stack[0]
        value = value_of(frame.header, keyword)
        return next((each for each in (value, frame.value(keyword)) if each is not None), default)

    @property
    def description(self) -> str:
        return str(self.tag("SeriesDescription") or self.tag("ProtocolName"))

    @property
    def is_segmentation(self) -> bool:
        return self.tag("SOPClassUID") in _SEGMENTATION_STORAGE

    @property
    def is_structure_set(self) -> bool:
        return bool(self.tag("SOPClassUID") == RTStructureSetStorage)

    @cached_property
    @quietly()
    def acquisition(self) -> Acquisition:
        identity = f"{self.tag('PatientID')}|{self.tag('PatientName')}".casefold()
        letters = "".join(filter(str.isalnum, identity))
        starts = [frame.start_s for frame in self.stack if frame.start_s is not None]
        return Acquisition(
            patient_key=hashlib.sha256(letters.encode()).hexdigest(),
            study_date=str(self.tag("StudyDate")),
            age_years=self._age_years(),
            sex=sex if (sex := self.tag("PatientSex")) in ("F", "M") else None,
            start_s=min(starts, default=None),
            sequence=self._sequence_summary(),
            files=self.files,
            echo_ms=self.stack[0].echo_ms,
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

    def _sequence_summary(self) -> str | None:
        scanning = self.tag("ScanningSequence")
        repetition_ms = self.stack[0].number("RepetitionTime")
        if not (scanning and repetition_ms):
            return None
        family = "gradient echo" if "GR" in scanning else "spin echo"
        flip_degrees = self.stack[0].number("FlipAngle")
        flip = f", flip {flip_degrees:.0f}°" if flip_degrees else ""
        return f"{family}, TR about {float(f'{repetition_ms:.1g}'):g} ms{flip}"


@dataclass(frozen=True)
class DicomIndex:
    series: list[DicomSeries]  # in the order of their numbers
    damaged: list[Path]  # files that do not even say which series they belong to


@quietly()
def index_series(files: Iterable[Path], where: str) -> DicomIndex:
    by_uid: dict[str, list[Frame]] = defaultdict(list)
    damaged = []
    for path in files:
        try:
            if is_dicom(path) and _is_wanted((file := DicomFile.read(path)).header):
                uid = value_of(file.header, "SeriesInstanceUID") or file.header.SeriesNumber
                frames = frames_of(file)
                by_uid[str(uid)] += frames
        except Exception:  # pydicom raises whatever the damage leads to
            damaged.append(path)
    found = [
        DicomSeries(where, f"{frames[0].number('SeriesNumber') or 0:.0f}", tuple(frames))
        for frames in map(_without_copies, _with_slices_reunited(by_uid.values()))
    ]
    whole = [each for each in found if min(each.stack[0].shape) or each.is_structure_set]
    damaged += [path for each in found if each not in whole for path in each.files]
    return DicomIndex(_numbered_uniquely(whole), damaged)


def _is_wanted(header: pydicom.Dataset) -> bool:
    """Images, also those cut short before their size. Raw data may share their series."""
    storage = value_of(header, "SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    return "Rows" in header or storage in (*_MR_STORAGE, RTStructureSetStorage)


def _with_slices_reunited(groups: Iterable[list[Frame]]) -> Iterable[list[Frame]]:
    """Canon's classic export gives each slice position a series UID of its own."""
    scans: dict[object, list[Frame]] = defaultdict(list)
    for frames in groups:
        is_one_slice = len({frame.position_mm for frame in frames}) == 1 == slice_count(frames)
        scan = tuple(str(frames[0].value(keyword)) for keyword in _SCAN_TAGS)
        scans[scan if is_one_slice else id(frames)] += frames
    return scans.values()


def _without_copies(frames: list[Frame]) -> list[Frame]:
    """Of files that are one instance, the largest: another may be cut short, or lossy."""
    copies: dict[object, list[Frame]] = defaultdict(list)
    for frame in frames:
        uid = value_of(frame.header, "SOPInstanceUID") or frame.path
        # Some anonymisers give every file the same UID.
        copies[uid, frame.instance, frame.position_mm].append(frame)
    kept = []
    for same in copies.values():
        are_copies = same[1:] and len({(weighting_of(f), f.echo_ms, f.moment) for f in same}) == 1
        kept += [max(same, key=lambda frame: frame.path.stat().st_size)] if are_copies else same
    return kept


def _numbered_uniquely(found: Sequence[DicomSeries]) -> list[DicomSeries]:
    def order(series: DicomSeries) -> tuple[int, float, str]:
        first = series.stack[0]
        return int(series.number), first.start_s or 0, str(first.value("SeriesInstanceUID"))

    uses = Counter(series.number for series in found)
    seen: Counter[str] = Counter()
    numbered = []
    for series in sorted(found, key=order):
        seen[series.number] += 1
        suffixed = f"{series.number}.{seen[series.number]}"
        numbered.append(replace(series, number=suffixed) if uses[series.number] > 1 else series)
    return numbered
