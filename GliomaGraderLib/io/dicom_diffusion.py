"""The diffusion weighting of a DICOM frame, wherever its vendor states it."""

import math
import re
import struct
from dataclasses import dataclass

from GliomaGraderLib.io.b_values import UNWEIGHTED_UP_TO
from GliomaGraderLib.io.dicom_files import as_numbers, as_words, value_of
from GliomaGraderLib.io.dicom_frames import Frame

# Each vendor's private tag, and its binary type if it is not text.
_B_VALUE = {
    "SIEMENS": (0x0019100C, None),
    "GE": (0x00431039, None),
    "PHILIPS": (0x20011003, "<f4"),
    "UIH": (0x00651009, "<f8"),
}
_GRADIENT = {"SIEMENS": 0x0019100E, "UIH": 0x00651037}
_GE_GRADIENT = (0x001910BB, 0x001910BC, 0x001910BD)
_GE_OFFSET = 1e9
_GE_SCALING_LENGTHS = (0.03, 0.97)  # a gradient this short weakens the stated b-value
_DIRECTIONALITY = {"SIEMENS": 0x0019100D, "PHILIPS": 0x20011004}
_SIEMENS_CSA = 0x00291010
# A CSA element has a name of 64 bytes and five numbers; each item has four numbers and its text.
_CSA_COUNT_AT = 76
_CSA_ITEM_AT = 84
_CSA_TEXT_AT = 100


@dataclass(frozen=True)
class Weighting:
    b_value: float | None = None  # in s/mm²; some vendors state none for b = 0
    gradient: tuple[float, ...] = ()
    is_trace: bool = False  # combined from all directions

    @property
    def is_weighted(self) -> bool:
        return (self.b_value or 0) > UNWEIGHTED_UP_TO

    @property
    def is_directional(self) -> bool:
        return self.is_weighted and any(self.gradient) and not self.is_trace


def weighting_of(frame: Frame) -> Weighting:
    b_value = _stated_b_value(frame)
    if b_value is None:
        return Weighting()
    gradient = _gradient(frame)
    length = math.hypot(*gradient)
    if frame.vendor == "GE" and _GE_SCALING_LENGTHS[0] < length < _GE_SCALING_LENGTHS[1]:
        b_value = float(round(b_value * length**2))
    kinds = as_words(frame.value("DiffusionDirectionality")) | (frame.types & {"TRACEW"})
    if frame.vendor in _DIRECTIONALITY:
        kinds |= as_words(frame.value(_DIRECTIONALITY[frame.vendor]))
    is_trace = bool(kinds & {"ISOTROPIC", "I", "TRACEW"}) or (bool(gradient) and length == 0)
    return Weighting(b_value, gradient, is_trace)


def _stated_b_value(frame: Frame) -> float | None:
    """Enhanced files keep to the standard; in classic ones the private value is the actual one."""
    public = frame.numbers("DiffusionBValue")
    private = frame.numbers(*_B_VALUE[frame.vendor])[:1] if frame.vendor else ()
    stated = (*public, *private) if frame.is_enhanced else (*private, *public)
    if not stated and frame.vendor == "SIEMENS":
        stated = _csa_b_value(frame) or _sequence_name_b_value(frame)
    values = [value % _GE_OFFSET for value in stated if value >= 0]
    return next(filter(None, values), 0.0) if values else None


def _gradient(frame: Frame) -> tuple[float, ...]:
    if nested := frame.value("DiffusionGradientDirectionSequence"):
        return as_numbers(value_of(nested[0], "DiffusionGradientOrientation"))
    if frame.vendor == "GE":
        return tuple(part for tag in _GE_GRADIENT for part in frame.numbers(tag))
    private = frame.numbers(_GRADIENT[frame.vendor], "<f8") if frame.vendor in _GRADIENT else ()
    return private or frame.numbers("DiffusionGradientOrientation")


def _csa_b_value(frame: Frame) -> tuple[float, ...]:
    csa = frame.value(_SIEMENS_CSA)
    start = csa.find(b"B_value\0") if isinstance(csa, bytes) else -1
    if start < 0 or len(csa) < start + _CSA_TEXT_AT:
        return ()
    (items,) = struct.unpack_from("<i", csa, start + _CSA_COUNT_AT)
    (length,) = struct.unpack_from("<i", csa, start + _CSA_ITEM_AT + 4)
    return as_numbers(csa[start + _CSA_TEXT_AT :][:length]) if items else ()


def _sequence_name_b_value(frame: Frame) -> tuple[float, ...]:
    """As in *ep_b1000t. A map's name has a range, as in *ep_b0_1000."""
    named = re.search(r"(?:ep|re)_b(\d+)(?![\d_])", str(frame.value("SequenceName")))
    return (float(named[1]),) if named else ()
