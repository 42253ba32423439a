"""Naming files, and writing them so that a failure destroys nothing."""

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from GliomaGraderLib.core.errors import InputError

_SCRATCH_PREFIX = ".partial-"


def visible_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def split_selector(path: Path) -> tuple[Path, str | None]:
    """`export#7` is series 7 of the folder `export`, and `t1.nii#qform` one of its transforms."""
    selected = re.fullmatch(r"(.*)#(\d+(?:\.\d+)?|[qs]form)", str(path), re.DOTALL)
    return (Path(selected[1]), selected[2]) if selected and not path.exists() else (path, None)


def names_file(source: object, path: Path) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).resolve() == path.resolve()


def check_writable(folder: Path) -> None:
    """Refuse, before any work is done, an output folder that cannot be made or written."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    with refusing_to_write(folder), _scratch_in(existing):
        pass


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if all of them were written.

    They replace whatever is there: for a folder that a user also writes to, see `ownership`.
    """
    with refusing_to_write(folder), _created(folder), _scratch_in(folder) as scratch:
        yield scratch
        # JSON files come last: they declare the rest complete.
        written = sorted(scratch.iterdir(), key=lambda path: path.suffix == ".json")
        for path in written:
            if (folder / path.name).is_dir():
                raise InputError(f"{folder / path.name} cannot be written: it is a folder.")
        for path in written:
            path.replace(folder / path.name)


def write_text(path: Path, text: str) -> None:
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8", newline="")


@contextlib.contextmanager
def refusing_to_write(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        shown = folder.parent if folder.name.startswith(_SCRATCH_PREFIX) else folder
        raise InputError(f"The folder {shown} cannot be written: {error.strerror}.") from error


@contextlib.contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """On Windows, `tempfile` retries where it is denied, and hides its files from other users."""
    scratch = folder / f"{_SCRATCH_PREFIX}{uuid.uuid4().hex[:8]}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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
