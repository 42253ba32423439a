"""Writing tables, reports and models where a user may have files of the same names."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import listed, tell
from GliomaGraderLib.io import ownership
from GliomaGraderLib.io.paths import names_file


def check_spares(inputs: Iterable[object], outputs: Iterable[Path]) -> None:
    """Refuses, before any work is done, outputs that would take the place of an input or folder."""
    sources = list(inputs)
    for path in outputs:
        if any(names_file(source, path) for source in sources):
            raise InputError(f"{path} is an input, and would be replaced by the output.")
        if path.is_dir():
            raise InputError(f"{path} cannot be written: it is a folder.")


@contextlib.contextmanager
def writing(folder: Path, names: Iterable[str], outdates: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder for these files. One in their way that is not as we wrote it moves aside."""
    in_the_way = [name for name in ownership.not_ours(folder, names) if (folder / name).is_file()]
    kept_in = ownership.folder_for_earlier(folder).name
    with ownership.replacing_ours(folder, outdates=outdates, moving=in_the_way) as scratch:
        yield scratch
    if in_the_way:
        tell([f"Moved to {kept_in}, since it may hold your work: {listed(in_the_way)}."])


def write_outputs(
    folder: Path, files: Mapping[str, str | bytes], outdates: Iterable[str] = ()
) -> None:
    """All of them or none."""
    with writing(folder, files, outdates) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content.encode() if isinstance(content, str) else content)
