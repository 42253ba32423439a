"""The study folders of a cohort, and which of them an id means."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.io.ownership import is_for_earlier, recorded_hashes
from GliomaGraderLib.io.result_folder import OUTPUTS, RESULT
from GliomaGraderLib.io.sheet_files import OTHER_WORKBOOKS, WORKBOOK_SUFFIXES
from GliomaGraderLib.models.card import CARD

RESULTS = "results.csv"
OVERVIEW = "overview.html"
METRICS = "metrics.json"
PREDICTIONS = "predictions.csv"
ALIGNED = "aligned.json"
_SHEET_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES, *OTHER_WORKBOOKS)
_UNICODE_TEXT_MARK = b"\xff\xfe"  # Excel saves that format as .txt, which notes are called too


class StudyFolders:
    def __init__(self, parent: Path, skip: Path | None) -> None:
        self._parent = parent
        self._skip = skip.resolve() if skip else None

    @cached_property
    def all(self) -> list[Path]:
        """Without the folders that we wrote among them."""
        return [
            path for path in _visible(self._parent) if path.is_dir() and not self._is_ours(path)
        ]

    def for_ids(self, ids: Sequence[str]) -> dict[str, list[Path]]:
        """The folder of that name, or else the unnamed ones that Excel would show as that id."""
        exact = {path.name: [path] for path in self.all}
        taken = set(ids)
        alike = defaultdict(list)
        for path in self.all:
            if path.name not in taken:
                alike[_loosely(path.name)].append(path)
        return {name: exact.get(name) or alike[_loosely(name)] for name in ids}

    def _is_ours(self, folder: Path) -> bool:
        if self._skip and self._skip.is_relative_to(folder.resolve()):
            return True
        marked = any(os.path.lexists(folder / name) for name in (OVERVIEW, ALIGNED, CARD))
        scored = os.path.lexists(folder / METRICS) and os.path.lexists(folder / PREDICTIONS)
        return marked or scored or is_for_earlier(folder.name)


def is_batch(cohort: Cohort) -> bool:
    """Whether it is a batch's folder, and not one of studies that a batch was also written into."""
    if isinstance(cohort, Mapping) or not Path(cohort, OVERVIEW).is_file():
        return False
    cases = (path for path in _visible(Path(cohort)) if (path / RESULT).is_file())
    return any({path.name for path in _visible(case)} <= set(OUTPUTS) for case in cases)


def sheet_among_studies(folder: Path) -> Path | None:
    sheets = [
        path
        for path in _visible(folder)
        if _is_sheet(path) and path.name != RESULTS and not recorded_hashes(folder, path.name)
    ]
    if len(sheets) > 1:
        raise InputError(f"{folder} holds {len(sheets)} sheets: give the one that lists the cases.")
    return next(iter(sheets), None)


def _visible(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~"))]


def _is_sheet(path: Path) -> bool:
    if path.suffix.lower() == ".txt" and path.is_file():
        with path.open("rb") as stream:
            return stream.read(2) == _UNICODE_TEXT_MARK
    return path.suffix.lower() in _SHEET_SUFFIXES


def _loosely(name: str) -> str:
    """Without leading zeros, a decimal point or letter case."""
    text = unicodedata.normalize("NFC", name).casefold()
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^(\d+)[.,]0$", r"\1", text))
