"""Who is in a cohort: the rows of a sheet, or the folders of a folder."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort.study_folders import StudyFolders, sheet_among_studies
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import ids_listed
from GliomaGraderLib.core.sources import Cohort, DicomFiles
from GliomaGraderLib.io.b_values import parse_numbers
from GliomaGraderLib.io.paths import split_selector
from GliomaGraderLib.io.sheet_columns import Column
from GliomaGraderLib.io.sheets import Row, read_sheet

_PATHS = ("folder", "t1", "t1c", "t2", "flair", "adc", "dynamic", "mask")
SOURCES = (*_PATHS, "dwi")
IMAGES = tuple(name for name in SOURCES if name != "mask")
_FLAGS = (
    "treated",
    "no_enhancement",
    "ignore_mask",
    "no_registration",
    "trust_series",
    "trust_roi",
)
_FACTS = ("b_values", "frame_times", "adc_unit", "interval", "labels", "age", "sex")
COLUMNS = ("id", *SOURCES, *_FACTS, *_FLAGS)
NO_STUDY = "Its row names no images, and no study folder is named like its id."
_SEXES = {"f": "F", "female": "F", "w": "F", "m": "M", "male": "M"}


@dataclass(frozen=True)
class Entry:
    """One study of a cohort, as it is listed."""

    id: str
    keywords: Mapping[str, Any] = field(default_factory=dict)  # those of `grade`
    row: Row = field(default_factory=lambda: Row("the cohort", {}))
    problem: str | None = None  # why its row cannot be used
    case_folders: tuple[Path, ...] = ()  # where earlier batches graded it

    @property
    def has_images(self) -> bool:
        return any(self.keywords.get(name) is not None for name in IMAGES)

    @property
    def image_places(self) -> tuple[object, ...]:
        """Where each image lies, however it was named; None for one in memory."""
        return tuple(_place(each) for name, each in self.sources() if name in IMAGES)

    def sources(self) -> Iterator[tuple[str, Any]]:
        """Each image, mask or folder, after the name of its keyword."""
        for name in SOURCES:
            given = self.keywords.get(name)
            several = given if isinstance(given, list | tuple) else [given]
            yield from ((name, each) for each in several if each is not None)


def _place(source: object) -> object:
    if isinstance(source, DicomFiles):
        return tuple(sorted(source.files))
    return source.resolve() if isinstance(source, Path) else None


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    columns: Mapping[str, Column] = field(default_factory=dict)  # of its sheet
    notes: list[str] = field(default_factory=list)  # how it was read

    @property
    def has_images(self) -> bool:
        return any(entry.has_images for entry in self.entries)


def read_cohort(cohort: Cohort, *, also: Sequence[str] = (), skip: Path | None = None) -> Listing:
    """`also` are further columns of interest; `skip` is a folder that is no study."""
    if isinstance(cohort, Mapping):
        return Listing([Entry(str(name), _with_paths(each)) for name, each in cohort.items()])
    path = Path(cohort).absolute()
    known = (*COLUMNS, *also)
    if path.is_dir():
        listing = _folder_listing(path, known, StudyFolders(path, skip))
    else:
        listing = _sheet_listing(path, known, StudyFolders(path.parent, None))
    entries = list(_with_unique_ids(listing.entries))
    notes = list(listing.notes)
    lost = [n for n, entry in enumerate(entries) if not (entry.has_images or entry.problem)]
    if lost and listing.has_images:
        notes.append(f"No study was found for {ids_listed([entries[n].id for n in lost])}.")
        for number in lost:
            entries[number] = replace(entries[number], problem=NO_STUDY)
    return Listing(entries, listing.columns, notes)


def _with_paths(keywords: Mapping[str, Any]) -> dict[str, Any]:
    def located(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [located(each) for each in value]
        return Path(value).absolute() if isinstance(value, str | Path) else value

    return {name: located(v) if name in SOURCES else v for name, v in keywords.items()}


def _with_unique_ids(entries: Sequence[Entry]) -> Iterator[Entry]:
    seen: set[str] = set()
    for entry in entries:
        repeated = f"The id in {entry.row.where} was used before."
        yield replace(entry, problem=repeated) if entry.id in seen else entry
        seen.add(entry.id)


def _sheet_listing(path: Path, known: Sequence[str], studies: StudyFolders) -> Listing:
    sheet = read_sheet(path, known)
    if "id" not in sheet.columns:
        raise InputError(f"{path} has no id column.")
    entries = [_entry(row, path.parent) for row in sheet]
    ids = [row.cells.get("id", "") for row in sheet]
    found = studies.for_ids(ids)
    uses = Counter(folder for folders in found.values() for folder in folders)
    loosely = []
    for number, (entry, name) in enumerate(zip(entries, ids, strict=True)):
        if entry.has_images or entry.problem or not (folders := found[name]):
            continue
        if len(folders) > 1 or uses[folders[0]] > 1:
            entries[number] = replace(entry, problem="It is not clear which folder its id means.")
        else:
            entries[number] = replace(entry, keywords={**entry.keywords, "folder": folders[0]})
            loosely += [name] * (folders[0].name != name)
    notes = list(sheet.notes)
    if loosely:
        notes.append(f"Matched to a folder apart from zeros or letter case: {ids_listed(loosely)}.")
    return Listing(entries, sheet.columns, notes)


def _folder_listing(folder: Path, known: Sequence[str], studies: StudyFolders) -> Listing:
    """A sheet beside the study folders adds ages and labels to them."""
    if not studies.all:
        raise InputError(f"{folder} holds no study folders.")
    if (sheet := sheet_among_studies(folder)) is None:
        return Listing([Entry(study.name, {"folder": study}) for study in studies.all])
    listing = _sheet_listing(sheet, known, studies)
    # Also by a row that cannot be used: its study must not be graded without the row's facts.
    rows = [entry.row for entry in listing.entries]
    by_id = studies.for_ids([row.cells.get("id", "") for row in rows])
    by_ids = {study.name for each in by_id.values() for study in each}
    by_paths = {name for row in rows for name in _folders_named(row, folder)}
    others = [study for study in studies.all if study.name not in by_ids | by_paths]
    if not others:
        return listing
    if by_paths - by_ids:
        # The ids stand in for the folders' names, which must then not become ids themselves.
        note = f"Folders that no row names, and that are not used: {len(others)}."
        return replace(listing, notes=[*listing.notes, note])
    added = [Entry(study.name, {"folder": study}) for study in others]
    note = f"Studies without a row: {ids_listed([entry.id for entry in added])}."
    return Listing([*listing.entries, *added], listing.columns, [*listing.notes, note])


def _folders_named(row: Row, parent: Path) -> Iterator[str]:
    """Those of the parent's own folders that hold the row's images."""
    for text in filter(None, map(row.text, IMAGES)):
        path = Path(os.path.normpath(split_selector(_located(parent, text))[0]))
        if path.is_relative_to(base := os.path.normpath(parent)):
            yield from path.relative_to(base).parts[:1]


def _entry(row: Row, base: Path) -> Entry:
    if not (name := row.cells.get("id", "")):
        return Entry(row.where, row=row, problem=f"There is no id in {row.where}.")
    try:
        return Entry(name, {} if row.problem else _keywords(row, base), row, row.problem)
    except InputError as error:
        return Entry(name, row=row, problem=str(error))


def _located(base: Path, text: str) -> Path:
    return base / text.strip().replace("\\", "/")


def _keywords(row: Row, base: Path) -> dict[str, Any]:
    located = partial(_located, base)
    keywords: dict[str, Any] = {name: located(text) for name in _PATHS if (text := row.text(name))}
    if dwi := row.text("dwi"):
        parts = (
            [dwi]
            if os.path.lexists(located(dwi))
            else re.split(r"[;|,]|(?<=\.gz|nii|rrd|mha)\s", dwi)
        )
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
