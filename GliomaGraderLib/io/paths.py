"""Writing so that a failure destroys nothing, and naming files so that ITK can open them."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from GliomaGraderLib.core.errors import InputError

ITK_NEEDS_ASCII = os.name == "nt"


def visible_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def check_writable(folder: Path) -> None:
    """Refuse, before any work is done, an output folder that cannot be made or written."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    with _refusing(folder):
        tempfile.TemporaryFile(dir=existing).close()


@contextlib.contextmanager
def staged(folder: Path, outdates: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if all of them were written.

    `outdates` names files of an earlier run that must not stay beside the new ones.
    """
    with (
        _refusing(folder),
        _created(folder),
        tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch,
    ):
        yield Path(scratch)
        # JSON files come last: they declare the rest complete.
        written = sorted(Path(scratch).iterdir(), key=lambda path: path.suffix == ".json")
        for path in written:
            if (folder / path.name).is_dir():
                raise InputError(f"{folder / path.name} cannot be written: it is a folder.")
        for name in set(outdates) - {path.name for path in written}:
            (folder / name).unlink(missing_ok=True)
        for path in written:
            path.replace(folder / path.name)


def write_text(path: Path, text: str) -> None:
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8", newline="")


@contextlib.contextmanager
def itk_name(path: Path) -> Iterator[str]:
    """A name for reading or writing `path`. On Windows, ITK's C libraries take ASCII only."""
    if not ITK_NEEDS_ASCII or str(path).isascii():
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "image" + "".join(filter(str.isascii, path.suffixes[-2:])))
        if reading := path.exists():
            shutil.copyfile(path, copy)
        with contextlib.chdir(scratch):
            yield copy.name
        if not reading:
            shutil.move(copy, path)


@contextlib.contextmanager
def _created(folder: Path) -> Iterator[None]:
    """Makes the folder, and takes a new one away again if it stays empty."""
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if new and not any(folder.iterdir()):
            folder.rmdir()


@contextlib.contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be written: {error.strerror}.") from error
