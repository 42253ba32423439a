"""Who is in a cohort: the rows of a sheet, or the folders of a folder."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.io.b_values import parse_numbers
from GliomaGraderLib.io.sheets import Row, read_sheet

_PATHS = ("folder", "t1", "t1c", "t2", "flair", "adc", "dynamic", "mask")
_FLAGS = (
    "treated",
    "no_enhancement",
    "ignore_mask",
    "no_registration",
    "trust_series",
    "trust_roi",
)
COLUMNS = ("id", *_PATHS, "dwi", "b_values", "interval", "labels", "age", "sex", *_FLAGS)
_SEXES = {"f": "F", "female": "F", "w": "F", "m": "M", "male": "M"}


@dataclass(frozen=True)
class Entry:
    """One study of a cohort, as it is listed."""

    id: str
    keywords: Mapping[str, Any] = field(default_factory=dict)  # those of `grade`
    row: Row = field(default_factory=lambda: Row("the cohort", {}))
    problem: str | None = None  # why its row cannot be used

    @property
    def has_images(self) -> bool:
        return any(name in self.keywords for name in (*_PATHS, "dwi"))


def read_cohort(
    cohort: Cohort, *, also: Sequence[str] = (), skip: Path | None = None
) -> list[Entry]:
    """`also` are further columns of interest; `skip` is a folder that is no study."""
    if isinstance(cohort, Mapping):
        return [Entry(str(name), _with_paths(keywords)) for name, keywords in cohort.items()]
    path = Path(cohort).absolute()
    known = (*COLUMNS, *also)
    entries = _folder_entries(path, known, skip) if path.is_dir() else _sheet_entries(path, known)
    seen: set[str] = set()
    for number, entry in enumerate(entries):
        if entry.id in seen:
            entries[number] = replace(
                entry, problem=f"The id in {entry.row.where} was used before."
            )
        seen.add(entry.id)
    return entries


def _with_paths(keywords: Mapping[str, Any]) -> dict[str, Any]:
    def located(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [located(each) for each in value]
        return Path(value).absolute() if isinstance(value, str | Path) else value

    return {name: located(v) if name in (*_PATHS, "dwi") else v for name, v in keywords.items()}


def _sheet_entries(sheet: Path, known: Sequence[str]) -> list[Entry]:
    rows = read_sheet(sheet, known)
    if "id" not in rows[0].cells:
        raise InputError(f"{sheet} has no id column.")
    return [_entry(row, sheet.parent) for row in rows]


def _folder_entries(folder: Path, known: Sequence[str], skip: Path | None) -> list[Entry]:
    """A sheet beside the study folders adds ages and labels to them."""
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~"))]
    studies = [
        p for p in paths if p.is_dir() and not (skip and skip.resolve().is_relative_to(p.resolve()))
    ]
    if not studies:
        raise InputError(f"{folder} holds no study folders.")
    sheets = [
        p for p in paths if p.suffix.lower() in (".csv", ".tsv", ".xlsx") and p.stem != "results"
    ]
    if len(sheets) > 1:
        raise InputError(f"{folder} holds {len(sheets)} sheets: give the one that lists the cases.")
    listed = _sheet_entries(sheets[0], known) if sheets else []
    names = {entry.id for entry in listed}
    return [
        *(entry for entry in listed if entry.has_images or entry.problem),
        *(Entry(study.name, {"folder": study}) for study in studies if study.name not in names),
    ]


def _entry(row: Row, base: Path) -> Entry:
    name = row.cells.get("id", "")
    try:
        if not name:
            raise InputError(f"There is no id in {row.where}.")
        keywords = _keywords(row, base)
    except InputError as error:
        return Entry(name or row.where, row=row, problem=str(error))
    only_mask = keywords.keys() & {*_PATHS, "dwi"} <= {"mask"}
    if only_mask and re.fullmatch(r"[^/\\.][^/\\]{0,200}", name) and (base / name).is_dir():
        keywords["folder"] = base / name
    return Entry(name, keywords, row)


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
