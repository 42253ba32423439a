"""Cohort sheets, CSV or Excel, as people save them; and CSV that is safe to open."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import listed
from GliomaGraderLib.io.sheet_columns import Column, column_key, column_of, plain_name, unit_factor
from GliomaGraderLib.io.sheet_files import HEADER_WITHIN, MAX_ROWS, Line, Page, read_pages

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "--", "–", "—", "?"}
_UNITS = {"age": "(y|yrs?|years?)$", "interval": "s$", "whole_ml": "ml$", "enhancing_ml": "ml$"}
_YES = ("yes", "y", "true", "1", "1.0", "x")
_NO = ("no", "n", "false", "0", "0.0")
_SUMMARY = re.compile(
    r"(grand ?|sub ?)?(totals?|sum|summe|gesamt|mean|average|median|count)([\s:(].*)?|n\s*=\s*\d+",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_FURTHER_SUMMARY = ("sd", "std", "min", "max", "range", "iqr")  # by themselves, they may be ids
_REMARK = re.compile(r"(#+|\*+|//)\s.*|(notes?|source):\s.*", re.IGNORECASE | re.DOTALL)


@dataclass(slots=True)
class Row:
    where: str  # such as "line 3 of cases.csv"
    cells: Mapping[str, str]  # by the name of their column
    columns: Mapping[str, Column] = field(default_factory=dict)
    problem: str | None = None  # why its cells cannot be believed

    def text(self, column: str) -> str | None:
        value = self.cells.get(column, "")
        return None if value.casefold() in _MISSING else value

    def number(self, column: str, *, may_reach_thousands: bool = False) -> float | None:
        """In our unit, whichever the column's title states."""
        if (text := self.text(column)) is None:
            return None
        factor = self.columns[column].factor if column in self.columns else 1
        is_large = may_reach_thousands or factor < 1
        if is_large and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            raise InputError(f"In {self.where}, the {column} '{text}' could be read in two ways.")
        bare = unicodedata.normalize("NFKC", text)
        if factor == 1 and bare[-1].isalpha():
            bare = re.sub(_UNITS.get(column, "$"), "", bare, flags=re.IGNORECASE)
        try:
            value = float(bare.replace(",", ".").replace("_", " "))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"In {self.where}, the {column} '{text}' is not a number.")
        return value * factor

    def flag(self, column: str) -> bool:
        text = (self.text(column) or "no").casefold()
        if text not in (*_YES, *_NO):
            raise InputError(f"In {self.where}, {column} must be yes or no, not '{text}'.")
        return text in _YES


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    columns: dict[str, Column]  # by name
    notes: list[str]  # which columns were used, and what was passed over

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


def read_sheet(path: Path, known: Collection[str]) -> Sheet:
    """The rows below the header, which is the line that has most of the known columns.

    Further worksheets add rows, or add columns to the rows of the same id.
    """
    likeness = partial(_likeness_to_header, frozenset(known))
    pages = [page for page in read_pages(path, likeness) if page.lines]
    headers = [max((line.cells for line in p.lines[:HEADER_WITHIN]), key=likeness) for p in pages]
    shown = [header for page, header in zip(pages, headers, strict=True) if not page.hidden]
    best = max(shown, key=likeness, default=[])
    if not likeness(best):
        raise InputError(
            f"{path} has no header line with columns such as {', '.join(list(known)[:4])}."
        )
    parts = []
    notes = []
    for page, header in zip(pages, headers, strict=True):
        joins = "id" in map(column_key, header) and likeness(header) >= min(2, likeness(best))
        if page.hidden or not (joins or header is best):
            why = "is hidden" if page.hidden else "has no id beside a column that is needed"
            notes.append(f"Not read: {page.name}, which {why}.")
        else:
            parts.append(_sheet_of(page, header, known))
    sheet = _joined(parts, known)
    if not 0 < len(sheet.rows) <= MAX_ROWS:
        raise InputError(f"{path} must have between 1 and {MAX_ROWS:,} rows below its header.")
    return replace(sheet, notes=[*_column_notes(sheet.columns, known), *sheet.notes, *notes])


def csv_text(rows: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> str:
    columns = dict.fromkeys(itertools.chain(first, *rows))
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(harmless, columns))
    writer.writerows(map(harmless, map(row.get, columns)) for row in rows)
    return output.getvalue()


def harmless(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    is_formula = isinstance(value, str) and _FORMULA.match(value)
    return f"'{value}" if is_formula and not re.fullmatch(r"-\d+([.,]\d+)?", value) else value


def _likeness_to_header(known: frozenset[str], cells: Sequence[str]) -> int:
    return len({column_key(cell) for cell in cells} & known)


def _sheet_of(page: Page, header: list[str], known: Collection[str]) -> Sheet:
    start = next(n for n, line in enumerate(page.lines) if line.cells is header)
    lines = page.lines[start + 1 :]
    columns = _columns(header, known, page.name)
    if lines and (with_units := _with_units(columns, lines[0].cells)):
        columns = with_units
        lines = lines[1:]
    by_name = {column.name: column for column in columns if column.title}
    titles = [cell.casefold() for cell in header]
    sorted_titles = sorted(titles)
    usual_width = Counter(len(line.cells) for line in lines).most_common(1)
    width = max([len(header), *(count for count, _ in usual_width)])
    rows = []
    passed_over: list[str] = []
    for line in lines:
        if sorted(again := [cell.casefold() for cell in line.cells]) == sorted_titles:
            # A second table, whose columns may be in another order.
            columns = columns if again == titles else [columns[titles.index(t)] for t in again]
            titles = again
            continue
        cells = _cells(line, columns)
        where = f"line {line.number} of {page.name}"
        if _is_no_patient(line, cells.get("id", ""), follows_one=bool(passed_over)):
            passed_over.append(str(line.number))
            continue
        # In a text file, a separator within a cell moves all later cells to the right.
        shifted = page.is_text and (any(line.cells[len(header) :]) or len(line.cells) > width)
        problem = f"There are more cells than the header has in {where}." if shifted else None
        rows.append(Row(where, cells, by_name, problem))
    notes = [f"Rows read from {page.name}: {len(rows):,}."]
    if passed_over:
        notes.append(f"Taken for totals or remarks, not patients: line {listed(passed_over)}.")
    filled = {number for line in lines for number, cell in enumerate(line.cells, 1) if cell}
    if untitled := sorted(filled - {number for number, title in enumerate(header, 1) if title}):
        notes.append(f"Not read, for lack of a title: column {listed(list(map(str, untitled)))}.")
    return Sheet(rows, by_name, notes)


def _columns(header: list[str], known: Collection[str], where: str) -> list[Column]:
    """Each with a name of its own. Of two titles for one thing, the exact one is used."""
    meant = [column_of(title) for title in header]
    uses = Counter(column.name for column in meant)
    for name in (name for name in known if uses[name] > 1):
        rivals = [column for column in meant if column.name == name]
        if sum(column.is_exact for column in rivals) != 1:
            titles = " and ".join(f"'{column.title}'" for column in rivals[:2])
            raise InputError(
                f"There are two columns for {name} in {where}: rename one of {titles}."
            )
    exact = {column.name for column in meant if column.is_exact}
    named: dict[str, Column] = {}
    for number, column in enumerate(meant, 1):
        if column.name in exact and not column.is_exact:
            column = Column(column.title, plain_name(column.title))
        if column.name in named or not column.name:
            column = Column(column.title and f"{column.title} ({number})", f"column_{number}")
        named[column.name] = column
    return list(named.values())


def _cells(line: Line, columns: list[Column]) -> dict[str, str]:
    padded = itertools.chain(line.cells, itertools.repeat(""))
    cells = {each.name: cell for each, cell in zip(columns, padded, strict=False) if each.title}
    if "id" in cells:
        cells["id"] = unicodedata.normalize("NFC", cells["id"])  # macOS writes accents apart
    return cells


def _with_units(columns: list[Column], cells: list[str]) -> list[Column] | None:
    """If the line under the header gives units rather than a patient."""
    below = dict(zip((column.name for column in columns), cells, strict=False))
    factors = {name: factor for name, cell in below.items() if (factor := unit_factor(name, cell))}
    if not factors or any(cell[:1].isdigit() for cell in cells):
        return None
    return [replace(column, factor=factors.get(column.name, column.factor)) for column in columns]


def _is_no_patient(line: Line, id: str, *, follows_one: bool) -> bool:
    if not _WORD.search("".join(line.cells)):
        return True
    first, *others = filter(None, line.cells)
    if follows_one and (id or first).casefold() in _FURTHER_SUMMARY:
        return True
    return bool(_SUMMARY.fullmatch(id or first) or (_REMARK.fullmatch(first) and not others))


def _joined(parts: Sequence[Sheet], known: Collection[str]) -> Sheet:
    rows: list[Row] = []
    for part in parts:
        earlier = {row.cells.get("id"): n for n, row in enumerate(rows) if row.cells.get("id")}
        for row in part.rows:
            if (number := earlier.pop(row.cells.get("id"), None)) is None:
                rows.append(row)
            else:
                rows[number] = _merged(rows[number], row, known)
    columns = {name: column for part in parts for name, column in part.columns.items()}
    return Sheet(rows, columns, [note for part in parts for note in part.notes])


def _merged(first: Row, second: Row, known: Collection[str]) -> Row:
    """One patient's cells on two worksheets."""
    added = [name for name in second.cells if first.text(name) is None]
    problem = first.problem
    for name in known:
        if first.text(name) and second.text(name) not in (None, first.text(name)):
            problem = f"The {name} in {first.where} differs from that in {second.where}."
    return Row(
        first.where,
        {**first.cells, **{name: second.cells[name] for name in added}},
        {**first.columns, **{name: second.columns[name] for name in added}},
        problem,
    )


def _column_notes(columns: Mapping[str, Column], known: Collection[str]) -> Iterator[str]:
    used = [
        column.name if column.is_exact else f"'{column.title}' as {column.name}"
        for column in columns.values()
        if column.name in known
    ]
    yield f"Columns used: {listed(used, most=30)}."
    if unused := [f"'{each.title}'" for each in columns.values() if each.name not in known]:
        yield f"Columns not used: {listed(unused, most=30)}."
