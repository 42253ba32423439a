"""Names under which ITK can open a file. On Windows, its C libraries take ASCII only."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from GliomaGraderLib.core.errors import InputError

ITK_NEEDS_ASCII = os.name == "nt"
DETACHED_SUFFIXES = (".nhdr", ".mhd")
_DATA_FILE = re.compile(rb"(?im)^(data ?file *:|ElementDataFile *=) *([^\r\n]*\S)")


@contextlib.contextmanager
def itk_name(path: Path) -> Iterator[str]:
    """A name for reading or writing `path`."""
    data = data_file(path) if ITK_NEEDS_ASCII else None
    if not ITK_NEEDS_ASCII or f"{path}{data}".isascii():
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, _plain_name("image", path))
        if reading := path.exists():
            shutil.copyfile(path, copy)
        if data:
            if not data.is_file():
                raise InputError(f"{path} names a file for its voxels that is missing, or several.")
            _copy_data_file(data, header=copy)
        with contextlib.chdir(scratch):
            yield copy.name
        if not reading:
            shutil.copyfile(copy, path)  # moving it would bring the scratch folder's permissions


def data_file(path: Path) -> Path | None:
    """Where a detached header says that its voxels are."""
    if path.suffix.lower() not in DETACHED_SUFFIXES:
        return None
    named = _DATA_FILE.search(path.read_bytes())
    if named is None or named[2].upper() == b"LOCAL":
        return None
    return path.parent / named[2].decode("utf-8", "replace")


def _copy_data_file(data: Path, header: Path) -> None:
    name = _plain_name("voxels", data)
    shutil.copyfile(data, header.with_name(name))
    header.write_bytes(_DATA_FILE.sub(rb"\1 " + name.encode(), header.read_bytes(), count=1))


def _plain_name(stem: str, path: Path) -> str:
    return stem + "".join(filter(str.isascii, path.suffixes[-2:]))
