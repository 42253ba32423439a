"""Cohort sheets, CSV or Excel, as people save them; and CSV that is safe to open."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError

MAX_ROWS = 100_000
MAX_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "--", "–", "—", "?"}
_ALIASES = {
    "id": "case caseid patient patientid subject subjectid participantid",
    "t1c": "t1ce t1gd t1post",
    "mask": "seg segmentation",
    "b_values": "bvalues bvals",
    "age": "ageyears",
    "sex": "gender",
    "interval": "intervals",
    "whole_ml": "wholeml",
    "enhancing_ml": "enhancingml",
    "no_enhancement": "noenhancement",
}
_UNITS = {"age": "(y|yrs?|years?)$", "interval": "s$", "whole_ml": "ml$", "enhancing_ml": "ml$"}
_COLUMNS = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}


@dataclass(frozen=True)
class Row:
    where: str  # such as "line 3 of cases.csv"
    cells: Mapping[str, str]

    def text(self, column: str) -> str | None:
        value = self.cells.get(column, "")
        return None if value.casefold() in _MISSING else value

    def number(self, column: str, *, may_reach_thousands: bool = False) -> float | None:
        if (text := self.text(column)) is None:
            return None
        if may_reach_thousands and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            raise InputError(f"In {self.where}, the {column} '{text}' could be read in two ways.")
        try:
            bare = re.sub(
                _UNITS.get(column, "$"), "", unicodedata.normalize("NFKC", text), flags=re.I
            )
            value = float(bare.replace(",", ".").replace("_", " "))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"In {self.where}, the {column} '{text}' is not a number.")
        return value

    def flag(self, column: str) -> bool:
        text = (self.text(column) or "no").casefold()
        if text not in ("yes", "y", "true", "1", "1.0", "x", "no", "n", "false", "0", "0.0"):
            raise InputError(f"In {self.where}, {column} must be yes or no, not '{text}'.")
        return text[0] in "yt1x"


def column_key(title: str) -> str:
    key = "_".join(re.findall(r"[^\W_]+", title.casefold()))
    return _COLUMNS.get(key.replace("_", ""), key)


def read_sheet(path: Path, known: Collection[str]) -> list[Row]:
    """The rows below the header, which is the line that has most of the known columns."""

    def score(cells: Sequence[str]) -> int:
        return len({column_key(cell) for cell in cells} & set(known))

    def best(table: list[list[str]]) -> int:
        return max(map(score, table[:50]), default=0)

    table = max(_readings(path), key=best)
    if not best(table):
        raise InputError(
            f"{path} has no header line with columns such as {', '.join(list(known)[:4])}."
        )
    start = next(n for n, cells in enumerate(table) if score(cells) == best(table))
    header = [column_key(cell) for cell in table[start]]
    if twice := [name for name in known if header.count(name) > 1]:
        raise InputError(f"{path} has two columns for {twice[0]}.")
    rows = []
    for number, raw in enumerate(table[start + 1 :], start + 2):
        cells = [cell.strip() for cell in raw]
        if not any(cells) or [column_key(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"Line {number} of {path} has more cells than the header.")
        rows.append(Row(f"line {number} of {path.name}", dict(zip(header, cells, strict=False))))
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"{path} must have between 1 and {MAX_ROWS:,} rows below its header.")
    return rows


def csv_text(rows: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> str:
    columns = dict.fromkeys([*first, *(column for row in rows for column in row)])
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(harmless, columns))
    writer.writerows([harmless(row.get(column)) for column in columns] for row in rows)
    return output.getvalue()


def harmless(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    return (
        f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value
    )


def _readings(path: Path) -> Iterable[list[list[str]]]:
    """Each worksheet of a workbook, or a text file split at each possible separator."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _worksheets(path)
        text = path.read_text(encoding="utf-8-sig")
        return [
            list(csv.reader(io.StringIO(text), delimiter=s, skipinitialspace=True))
            for s in _SEPARATORS
        ]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (UnicodeError, csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise InputError(
            f"{path} is not UTF-8 CSV or an .xlsx workbook: save it as one."
        ) from error


def _worksheets(path: Path) -> list[list[list[str]]]:
    import openpyxl

    def shown(cell: Any) -> str:
        # Excel stores the id 007 as the number 7 with a format.
        padded = isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format or "")
        return "" if cell.value is None else str(cell.value).zfill(len(padded[0]) if padded else 0)

    with path.open("rb") as stream:
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        return [
            [list(map(shown, row)) for row in sheet.iter_rows()] for sheet in workbook.worksheets
        ]
