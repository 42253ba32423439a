"""Telling whether work on an entry is still valid, from the content of its inputs."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.core.sources import DicomFiles, Volume
from GliomaGraderLib.io.ownership import file_hash
from GliomaGraderLib.io.paths import split_selector, visible_files
from GliomaGraderLib.io.result_folder import is_output
from GliomaGraderLib.io.volumes import split_frames, stem_of
from GliomaGraderLib.preprocessing.study import image_hash


def fingerprint(entry: Entry, *more: object) -> str:
    """Changes with the content of any input file, any option, or the library itself."""
    described = {name: _described(value) for name, value in entry.keywords.items()}
    return digest_of(described, more, library_digest())


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


@cache
def library_digest(part: str = "") -> str:
    """Of the code, templates and networks in one of the library's folders, or in all."""
    root = Path(__file__).parents[1] / part
    patterns = ("**/*.py", "*/templates/*", "**/weights/*/network.onnx")
    return digest_of([file_hash(path) for each in patterns for path in sorted(root.glob(each))])


def _described(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_described(each) for each in value]
    if isinstance(value, DicomFiles):
        return sorted(map(file_hash, value.files))
    if isinstance(value, sitk.Image):
        header = {key: value.GetMetaData(key) for key in value.GetMetaDataKeys()}
        return [header, *map(image_hash, split_frames(value))]
    if isinstance(value, Volume):
        return _described(list(vars(value).values()))
    if not isinstance(value, Path):
        return value
    path = split_selector(value)[0]
    if path.is_dir():
        files = [file for file in visible_files(path) if not is_output(file)]
        return [value.name, {str(file.relative_to(path)): file_hash(file) for file in files}]
    # With the files of the same stem: a .bval, or the voxels of a detached header.
    family = [
        p for p in path.parent.glob("*") if p.name.startswith(f"{stem_of(path)}.") or p == path
    ]
    return [value.name, {p.name: file_hash(p) for p in family if p.is_file()}]
