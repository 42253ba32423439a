"""The lines and cells of a text table or an Excel workbook, before any has a meaning."""

import csv
import io
import itertools
import locale
import math
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError

MAX_ROWS = 100_000
MAX_BYTES = 200_000_000
HEADER_WITHIN = 50  # lines that are not empty
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_MAX_UNPACKED_BYTES = 5 * MAX_BYTES
_SEPARATORS = ",;\t|"
# What Excel writes: "CSV UTF-8", "Unicode text", and "CSV" in Western Europe or on this computer.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", locale.getencoding()]


@dataclass(slots=True)
class Line:
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Page:
    """A worksheet, or the whole of a text file."""

    name: str  # such as "cases.csv"
    lines: list[Line]  # without the empty ones
    is_text: bool
    hidden: bool = False


def read_pages(path: Path, likeness_to_header: Callable[[Sequence[str]], int]) -> list[Page]:
    """A text file is split at the separator that gives it the best header."""
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise InputError(f"{path} is not CSV or an .xlsx workbook: save it as one.")
    try:
        _check_size(path, path.stat().st_size, MAX_BYTES)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return _worksheets(path)
        return [_text_page(path, likeness_to_header)]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _check_size(path: Path, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise InputError(f"{path} holds more than the limit of {limit_bytes // 10**6:,} MB.")


def _filled(lines: Iterable[Line], path: Path) -> list[Line]:
    most = MAX_ROWS + HEADER_WITHIN
    filled = list(itertools.islice((line for line in lines if any(line.cells)), most + 1))
    if len(filled) > most:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    return filled


def _text_page(path: Path, likeness_to_header: Callable[[Sequence[str]], int]) -> Page:
    import charset_normalizer

    readings = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=math.inf)
    # A table is no prose, so how natural it looks must not count against valid UTF-8.
    decoded = max(readings, key=lambda each: "utf_8" in each.could_be_from_charset, default=None)
    if decoded is None:
        raise InputError(f"{path} is not text: save it as CSV or as an .xlsx workbook.")
    # The empty lines at the end make a quote that is still open there span several lines.
    raw = [*io.StringIO(str(decoded).lstrip("\ufeff"), newline=None), "\n", "\n"]
    first = list(itertools.islice(filter(str.strip, raw), HEADER_WITHIN))

    def fit(separator: str) -> int:
        split = (line.replace('"', "").split(separator) for line in first)
        return max(map(likeness_to_header, split), default=0)

    records = _records(raw, max(_SEPARATORS, key=fit), path)
    return Page(path.name, _filled(records, path), is_text=True)


def _records(raw: list[str], separator: str, path: Path) -> Iterator[Line]:
    reader = csv.reader(raw, delimiter=separator, skipinitialspace=True)
    start = widest = 0
    try:
        for cells in reader:
            widest = max(widest, len(cells))
            if reader.line_num > start + 1:
                _check_quotes(raw[start : reader.line_num], cells, separator, widest)
            yield Line(start + 1, list(map(str.strip, cells)))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {start + 1} of {path} has a quotation mark that is not closed."
        ) from error


def _check_quotes(lines: list[str], cells: list[str], separator: str, width: int) -> None:
    """A cell may hold line breaks. One that has swallowed whole rows raises `csv.Error`."""
    list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    further_lines = (part for cell in cells for part in cell.split("\n")[1:])
    if any(part.count(separator) >= max(width - 1, 1) for part in further_lines):
        raise csv.Error


def _worksheets(path: Path) -> list[Page]:
    import openpyxl

    try:
        # It warns of styles and extensions that it does not know, which hold no cells.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            parts = zipfile.ZipFile(stream).infolist()
            _check_size(path, sum(part.file_size for part in parts), _MAX_UNPACKED_BYTES)
            values, formulas = (
                openpyxl.load_workbook(stream, read_only=True, data_only=only).worksheets
                for only in (True, False)
            )
            return [
                _worksheet(*each, path, alone=len(values) == 1)
                for each in zip(values, formulas, strict=True)
            ]
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, TypeError, ValueError) as e:
        raise InputError(f"{path} is damaged, protected or no .xlsx workbook.") from e


def _worksheet(sheet: Any, formulas: Any, path: Path, *, alone: bool) -> Page:
    for each in (sheet, formulas):
        each.reset_dimensions()  # the size that a worksheet states may be too small
    rows = zip(sheet.iter_rows(), formulas.iter_rows(values_only=True), strict=True)
    lines = (Line(number, list(map(_shown, *row))) for number, row in enumerate(rows, 1))
    name = path.name if alone else f"the worksheet '{sheet.title}' of {path.name}"
    return Page(name, _filled(lines, path), is_text=False, hidden=sheet.sheet_state != "visible")


def _shown(cell: Any, written: object) -> str:
    """A formula that no program has worked out is shown as it is, so as not to pass for empty."""
    if cell.value is None:
        return str(written or "") if cell.data_type == "n" else ""
    # Excel stores the id 007 as the number 7 with a format.
    padded = type(cell.value) is int and re.fullmatch("0+", cell.number_format or "")
    return str(cell.value).strip().zfill(len(padded[0]) if padded else 0)
