"""Who is in a cohort: the rows of a sheet, or the folders of a folder."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import DicomFiles, PathLike
from GliomaGraderLib.io.b_values import parse_numbers
from GliomaGraderLib.io.paths import visible_files
from GliomaGraderLib.io.sheets import Row, read_sheet
from GliomaGraderLib.io.volumes import stem_of

# A sheet, a folder of study folders, or for each id the keywords of `grade`.
Cohort: TypeAlias = PathLike | Mapping[str, Mapping[str, Any]]

_PATHS = ("folder", "t1", "t1c", "t2", "flair", "adc", "dynamic", "mask")
_FLAGS = ("treated", "no_enhancement", "ignore_mask", "no_registration", "trust_series")
COLUMNS = ("id", *_PATHS, "dwi", "b_values", "interval", "labels", "age", "sex", *_FLAGS)
_SEXES = {"f": "F", "female": "F", "w": "F", "m": "M", "male": "M"}


@dataclass(frozen=True)
class Member:
    id: str
    keywords: Mapping[str, Any] = field(default_factory=dict)
    row: Row = field(default_factory=lambda: Row("the cohort", {}))
    problem: str | None = None

    @property
    def has_images(self) -> bool:
        return any(name in self.keywords for name in (*_PATHS, "dwi"))

    def fingerprint(self, *more: object) -> str:
        """Changes with the content of any input file, any option, or the library itself."""
        described = {name: _described(value) for name, value in self.keywords.items()}
        text = json.dumps([described, more, _library_digest()], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()


def read_cohort(
    cohort: Cohort, *, also: Sequence[str] = (), skip: Path | None = None
) -> list[Member]:
    """`also` are further columns of interest; `skip` is a folder that is no study."""
    if isinstance(cohort, Mapping):
        return [Member(str(name), _with_paths(keywords)) for name, keywords in cohort.items()]
    path, known = Path(cohort).absolute(), (*COLUMNS, *also)
    members = _folder_members(path, known, skip) if path.is_dir() else _sheet_members(path, known)
    seen: set[str] = set()
    for number, member in enumerate(members):
        if member.id in seen:
            members[number] = replace(
                member, problem=f"The id in {member.row.where} was used before."
            )
        seen.add(member.id)
    return members


def labelled(
    members: Sequence[Member], column: str, cohort: Cohort, excluded: dict[str, str]
) -> list[Member]:
    """Those with a value in the column; the others are noted in `excluded`."""
    if not column:
        raise InputError("A target column is needed: name it with --target.")
    if not any(column in member.row.cells for member in members):
        raise InputError(
            f"{cohort} has no column '{column}'; a folder needs a sheet with it beside the studies."
        )
    excluded |= {
        member.id: f"It has no {column}." for member in members if not member.row.text(column)
    }
    return [member for member in members if member.row.text(column)]


def _with_paths(keywords: Mapping[str, Any]) -> dict[str, Any]:
    def located(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [located(each) for each in value]
        return Path(value).absolute() if isinstance(value, str | Path) else value

    return {name: located(v) if name in (*_PATHS, "dwi") else v for name, v in keywords.items()}


def _sheet_members(sheet: Path, known: Sequence[str]) -> list[Member]:
    rows = read_sheet(sheet, known)
    if "id" not in rows[0].cells:
        raise InputError(f"{sheet} has no id column.")
    return [_member(row, sheet.parent) for row in rows]


def _folder_members(folder: Path, known: Sequence[str], skip: Path | None) -> list[Member]:
    """A sheet beside the study folders adds ages and labels to them."""
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~"))]
    studies = [
        p
        for p in entries
        if p.is_dir() and not (skip and skip.resolve().is_relative_to(p.resolve()))
    ]
    if not studies:
        raise InputError(f"{folder} holds no study folders.")
    sheets = [
        p for p in entries if p.suffix.lower() in (".csv", ".tsv", ".xlsx") and p.stem != "results"
    ]
    if len(sheets) > 1:
        raise InputError(f"{folder} holds {len(sheets)} sheets: give the one that lists the cases.")
    listed = _sheet_members(sheets[0], known) if sheets else []
    names = {member.id for member in listed}
    return [
        *(member for member in listed if member.has_images or member.problem),
        *(Member(study.name, {"folder": study}) for study in studies if study.name not in names),
    ]


def _member(row: Row, base: Path) -> Member:
    name = row.cells.get("id", "")
    try:
        if not name:
            raise InputError(f"There is no id in {row.where}.")
        keywords = _keywords(row, base)
    except InputError as error:
        return Member(name or row.where, row=row, problem=str(error))
    only_mask = keywords.keys() & {*_PATHS, "dwi"} <= {"mask"}
    if only_mask and re.fullmatch(r"[^/\\.][^/\\]{0,200}", name) and (base / name).is_dir():
        keywords["folder"] = base / name
    return Member(name, keywords, row)


def _keywords(row: Row, base: Path) -> dict[str, Any]:
    def located(text: str) -> Path:
        return base / text.strip().replace("\\", "/")

    keywords: dict[str, Any] = {name: located(text) for name in _PATHS if (text := row.text(name))}
    if dwi := row.text("dwi"):
        parts = [dwi] if located(dwi).exists() else re.split(r"[;|,]|(?<=\.gz|nii|rrd|mha)\s", dwi)
        keywords["dwi"] = [located(part) for part in parts if part.strip()]
    for name in ("b_values", "frame_times"):
        if text := row.text(name):
            keywords[name] = parse_numbers(text, f"The {name} in {row.where}")
    if sex := row.text("sex"):
        keywords["sex"] = _SEXES.get(sex.casefold(), sex)
    keywords |= {
        "age": row.number("age"),
        "interval": row.number("interval", may_reach_thousands=True),
        "labels": row.text("labels"),
        "adc_unit": row.text("adc_unit"),
        **{name: row.flag(name) or None for name in _FLAGS},
    }
    return {name: value for name, value in keywords.items() if value is not None}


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
    root = Path(str(files("GliomaGraderLib")))
    return [
        _digest(path)
        for path in sorted([*root.rglob("*.py"), *root.glob("networks/weights/*/*.onnx")])
    ]
