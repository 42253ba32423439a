"""Opening DICOM files, and the values of their tags."""

import contextlib
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.filereader import read_dataset
from pydicom.multival import MultiValue
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian

_PREAMBLE_BYTES = 128
# Without a preamble, a file begins with an early tag of group 2 or 8.
_BARE_BEGINNING = re.compile(rb"[\x02\x08]\x00[\x00-\x16]\x00")


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """pydicom and highdicom quote the values that they dislike, such as the patient's name."""
    disabled_up_to = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled_up_to)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(_PREAMBLE_BYTES + 4)
    return start[_PREAMBLE_BYTES:] == b"DICM" or bool(_BARE_BEGINNING.match(start))


@dataclass(frozen=True, eq=False)
class DicomFile:
    """With or without preamble and file meta group."""

    path: Path
    header: pydicom.Dataset
    pixel_offset: int

    @classmethod
    def read(cls, path: Path) -> "DicomFile":
        with path.open("rb") as stream:
            header = pydicom.dcmread(stream, force=True, stop_before_pixels=True)
            return cls(path, header, stream.tell())

    @property
    def syntax(self) -> UID:
        is_implicit = self.header.original_encoding[0]
        plain = ImplicitVRLittleEndian if is_implicit else ExplicitVRLittleEndian
        return UID(self.header.file_meta.get("TransferSyntaxUID") or plain)

    def rest(self) -> pydicom.Dataset:
        """What follows the header, which can take longer to parse than the pixels to read."""
        if self.syntax.is_deflated:
            return pydicom.dcmread(self.path, force=True)
        with self.path.open("rb") as stream:
            stream.seek(self.pixel_offset)
            is_implicit, is_little_endian = map(bool, self.header.original_encoding)
            return read_dataset(stream, is_implicit, is_little_endian)


def value_of(dataset: pydicom.Dataset, tag: int | str) -> Any:
    """None for a tag that is absent, empty or malformed."""
    try:
        element = dataset[tag]
    except Exception:  # pydicom parses a value only now, and raises whatever the damage leads to
        return None
    return None if element.is_empty else element.value


def as_numbers(value: Any, binary: str | None = None) -> tuple[float, ...]:
    """A private tag whose type was lost comes as bytes: text, or else of the `binary` type."""
    try:
        if isinstance(value, bytes):
            value = np.frombuffer(value, binary).tolist() if binary else value.split(b"\\")
        numbers = tuple(float(_stripped(part)) for part in _parts(value))
    except (TypeError, ValueError):
        return ()
    return numbers if all(map(np.isfinite, numbers)) else ()


def as_words(value: Any) -> frozenset[str]:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return frozenset(str(part).strip(" \0").upper() for part in _parts(text))


def _parts(value: Any) -> Sequence[Any]:
    if value is None:
        return ()
    return value if isinstance(value, MultiValue | list | tuple) else (value,)


def _stripped(part: Any) -> Any:
    return part.strip(b" \0") if isinstance(part, bytes) else part
