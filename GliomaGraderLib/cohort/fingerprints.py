"""Telling whether work on an entry is still valid, from the content of its inputs."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.core.sources import DicomFiles
from GliomaGraderLib.io.paths import visible_files
from GliomaGraderLib.io.volumes import stem_of


def fingerprint(entry: Entry, *more: object) -> str:
    """Changes with the content of any input file, any option, or the library itself."""
    described = {name: _described(value) for name, value in entry.keywords.items()}
    text = json.dumps([described, more, _library_digest()], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _described(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_described(each) for each in value]
    if isinstance(value, DicomFiles):
        return sorted(map(_digest, value.files))
    if not isinstance(value, Path):
        return value
    path = value if value.exists() else Path(re.sub(r"#\d+$", "", str(value)))
    if path.is_dir():
        return [value.name, {str(p.relative_to(path)): _digest(p) for p in visible_files(path)}]
    # With the files of the same stem: a .bval, or the voxels of a detached header.
    family = [
        p for p in path.parent.glob("*") if p.name.startswith(f"{stem_of(path)}.") or p == path
    ]
    return [value.name, {p.name: _digest(p) for p in family if p.is_file()}]


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def _library_digest() -> list[str]:
    root = Path(__file__).parents[1]
    patterns = ("**/*.py", "*/templates/*", "networks/weights/*/*.onnx")
    return [_digest(path) for pattern in patterns for path in sorted(root.glob(pattern))]
