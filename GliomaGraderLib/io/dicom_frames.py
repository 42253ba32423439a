"""What the header says about each picture of a DICOM file, classic or enhanced."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pydicom
from pydicom.datadict import tag_for_keyword
from pydicom.valuerep import DT

from GliomaGraderLib.io.dicom_files import DicomFile, as_numbers, as_words, value_of

# Each vendor, with a private creator that survives when an anonymiser removes the manufacturer.
_VENDORS = {
    "SIEMENS": (0x00190010, "SIEMENS"),
    "GE": (0x00430010, "GEMS"),
    "PHILIPS": (0x20010010, "PHILIPS"),
    "UIH": (0x00650010, "IMAGE PRIVATE HEADER"),
}
_PER_FRAME_GROUPS = 0x52009230
_GE_IMAGE_COMPONENT = 0x0043102F  # 0 is the magnitude
_PHILIPS_SCALE_SLOPE = 0x2005100E
_NO_AGENT = {"", "NO", "NONE", "N", "0", "-", "N/A", "NA", "NATIV", "NATIVE", "WITHOUT", "OHNE"}
_EPOCH = datetime(1900, 1, 1)


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture: a slice, or a mosaic of slices."""

    file: DicomFile
    index: int  # in its file
    holders: Mapping[int, pydicom.Dataset]  # for each tag: the header, or a functional group

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def header(self) -> pydicom.Dataset:
        return self.file.header

    @property
    def is_enhanced(self) -> bool:
        return _PER_FRAME_GROUPS in self.holders

    def value(self, name: int | str) -> Any:
        """The frame's own value, or else its file's. None if there is none."""
        tag = tag_for_keyword(name) if isinstance(name, str) else name
        assert tag is not None
        holder = self.holders.get(tag)
        return None if holder is None else value_of(holder, tag)

    def numbers(self, name: int | str, binary: str | None = None) -> tuple[float, ...]:
        return as_numbers(self.value(name), binary)

    def number(self, *names: int | str) -> float | None:
        """From the first of these tags that has one."""
        return next((found[0] for name in names if (found := self.numbers(name))), None)

    @cached_property
    def vendor(self) -> str | None:
        maker = str(self.value("Manufacturer")).upper()
        by_name = (vendor for vendor in _VENDORS if maker.startswith(vendor))
        by_creator = (
            vendor
            for vendor, (tag, creator) in _VENDORS.items()
            if creator in str(self.value(tag)).upper()
        )
        return next(by_name, None) or next(by_creator, None)

    @cached_property
    def types(self) -> frozenset[str]:
        types = as_words(self.value("FrameType") or self.value("ImageType"))
        types |= as_words(self.value("ComplexImageComponent"))
        if self.vendor == "GE" and any(self.numbers(_GE_IMAGE_COMPONENT, "<i2")):
            types |= {"PHASE"}
        return types

    @property
    def is_mosaic(self) -> bool:
        return bool(self.types & {"MOSAIC", "VFRAME"})

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.number("Rows") or 0), int(self.number("Columns") or 0)

    @cached_property
    def position_mm(self) -> tuple[float, ...]:
        return self.numbers("ImagePositionPatient")

    @cached_property
    def orientation(self) -> tuple[float, ...]:
        return self.numbers("ImageOrientationPatient")

    @cached_property
    def spacing_mm(self) -> tuple[float, ...]:
        """Between rows, then between columns."""
        return self.numbers("PixelSpacing")

    @property
    def is_placed(self) -> bool:
        lengths = len(self.position_mm), len(self.orientation), len(self.spacing_mm)
        return lengths == (3, 6, 2) and min(self.spacing_mm) > 0

    @cached_property
    def echo_ms(self) -> float | None:
        return self.number("EffectiveEchoTime", "EchoTime")

    @property
    def has_contrast_agent(self) -> bool:
        if administered := self.value("ContrastBolusAgentAdministered"):
            return bool(administered == "YES")
        named = as_words(self.value("ContrastBolusAgent")) - _NO_AGENT
        return bool(named or self.value("ContrastBolusAgentSequence"))

    @cached_property
    def start_s(self) -> float | None:
        """When it was scanned, in seconds from an arbitrary day."""
        stamp = self.value("FrameAcquisitionDateTime") or self.value("AcquisitionDateTime")
        if not stamp and (clock := self.value("AcquisitionTime") or self.value("SeriesTime")):
            dates = map(self.value, ("AcquisitionDate", "SeriesDate", "StudyDate"))
            stamp = f"{next(filter(None, dates), '19000101')}{clock}"
        try:
            moment: datetime | None = DT(str(stamp).replace(":", "")) if stamp else None
        except ValueError:
            return None
        return (moment.replace(tzinfo=None) - _EPOCH).total_seconds() if moment else None

    @cached_property
    def offset_s(self) -> float | None:
        """The time within a dynamic series, where the clock is the same for all of it."""
        if (trigger_ms := self.number("TriggerTime")) is not None:
            return trigger_ms / 1000
        return self.number("TemporalPositionTimeOffset")

    @cached_property
    def moment(self) -> tuple[float, ...]:
        """Orders the pictures of one position, by the most reliable statement first."""
        temporal = self.number("TemporalPositionIndex", "TemporalPositionIdentifier")
        stated = (self.start_s, self.offset_s, temporal, self.number("AcquisitionNumber"))
        return tuple(each or 0 for each in stated)

    @cached_property
    def instance(self) -> tuple[float, int]:
        return self.number("InstanceNumber") or 0, self.index

    def scaling(self, *, displayed: bool) -> tuple[float, float]:
        """Slope and intercept. Philips' precise values compare between series; maps need units."""
        slope = self.number("RescaleSlope") or 1.0
        intercept = self.number("RescaleIntercept") or 0.0
        if self.vendor != "PHILIPS":
            return slope, intercept
        if (slope, intercept) == (1, 0) and (maps := self.value("RealWorldValueMappingSequence")):
            slope = float(value_of(maps[0], "RealWorldValueSlope") or 1)
            intercept = float(value_of(maps[0], "RealWorldValueIntercept") or 0)
        scale = self.numbers(_PHILIPS_SCALE_SLOPE, "<f4")
        if displayed or not any(scale):
            return slope, intercept
        return 1 / scale[0], intercept / (slope * scale[0])


def frames_of(file: DicomFile) -> list[Frame]:
    own = dict.fromkeys(map(int, file.header.keys()), file.header)
    each_frame = value_of(file.header, _PER_FRAME_GROUPS)
    if not each_frame:
        return [Frame(file, 0, own)]
    common = value_of(file.header, "SharedFunctionalGroupsSequence")
    shared = own | _holders(common[0]) if common else own
    return [
        Frame(file, index, shared | _holders(groups)) for index, groups in enumerate(each_frame)
    ]


def _holders(groups: pydicom.Dataset) -> dict[int, pydicom.Dataset]:
    """A vendor's private group repeats standard tags, which the standard's own groups overrule."""
    holders = dict.fromkeys(map(int, groups.keys()), groups)
    for group in sorted(groups, key=lambda element: not element.is_private):
        if group.VR == "SQ" and group.value:
            holders |= dict.fromkeys(map(int, group.value[0].keys()), group.value[0])
    return holders
