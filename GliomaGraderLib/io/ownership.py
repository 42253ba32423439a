"""Which files of a folder we wrote. Only those, while unchanged, are replaced or deleted."""

import contextlib
import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.io.paths import refusing_to_write, staged

# Lines of a hash and a name. They are only ever appended, and before the files arrive, so that
# neither a crash nor a second process in the same folder can disown a file.
RECORD = ".glioma-grader"


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def recorded_hashes(folder: Path, name: str) -> list[str]:
    """Each that was written under this name, the latest last."""
    if not (folder / RECORD).is_file():
        return []
    lines = (folder / RECORD).read_text("utf-8", "surrogateescape").splitlines()
    return [digest for digest, _, of in (line.partition("  ") for line in lines) if of == name]


def record(folder: Path, hashes: Mapping[str, str]) -> None:
    lines = [
        f"{digest}  {name}\n"
        for name, digest in hashes.items()
        if recorded_hashes(folder, name)[-1:] != [digest]
    ]
    with (folder / RECORD).open("a", encoding="utf-8", errors="surrogateescape") as stream:
        stream.write("".join(lines))


def is_ours(path: Path) -> bool:
    """Whether we wrote this file, and it has not changed since."""
    hashes = recorded_hashes(path.parent, path.name)
    return bool(hashes) and path.is_file() and file_hash(path) in hashes


def not_ours(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the names that are taken by something which must not be lost."""
    return [name for name in names if os.path.lexists(folder / name) and not is_ours(folder / name)]


def remove_ours(folder: Path, names: Iterable[str]) -> None:
    with refusing_to_write(folder):
        for name in names:
            if is_ours(folder / name):
                (folder / name).unlink()


@contextlib.contextmanager
def replacing_ours(
    folder: Path, *, outdates: Iterable[str] = (), moving: Iterable[str] = ()
) -> Iterator[Path]:
    """A scratch folder whose files all move into `folder`, or none of them.

    Args:
        folder: A file in it that is in the way, and not ours, is an `InputError`.
        outdates: Files of ours that must not stay beside the new ones.
        moving: Files that are not ours, and move to `folder_for_earlier` to make room.
    """
    moved = list(moving)
    with staged(folder) as scratch:
        yield scratch
        written = {path.name: file_hash(path) for path in sorted(scratch.iterdir())}
        for name in not_ours(folder, [name for name in written if name not in moved]):
            if (path := folder / name).is_dir():
                raise InputError(f"{path} cannot be written: it is a folder.")
            if not path.is_file() or file_hash(path) != written[name]:
                raise InputError(
                    f"{path} was changed, or was not written by GliomaGrader, so it is not "
                    "replaced: move it, or write somewhere else."
                )
        record(folder, written)
        move_aside(folder, moved)
        remove_ours(folder, set(outdates) - set(written))


def is_for_earlier(name: str) -> bool:
    return bool(re.fullmatch(r"earlier-\d+", name))


def folder_for_earlier(folder: Path) -> Path:
    """The first of earlier-1, earlier-2 and so on that is free."""
    candidates = (folder / f"earlier-{number}" for number in itertools.count(1))
    return next(path for path in candidates if not os.path.lexists(path))


def move_aside(folder: Path, names: Iterable[str]) -> None:
    earlier = folder_for_earlier(folder)
    with refusing_to_write(folder):
        for name in names:
            earlier.mkdir(exist_ok=True)
            (folder / name).rename(earlier / name)
