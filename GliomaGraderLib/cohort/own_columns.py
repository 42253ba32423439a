"""The user's own columns, which come through to our tables unless they identify a patient."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort.entries import SOURCES, Entry, Listing
from GliomaGraderLib.core.notes import listed
from GliomaGraderLib.io.sheet_columns import Column, column_key, plain_name

_IDENTIFYING = re.compile(
    r"((patients?|pat|pt|subject|full|first|last|family|given|middle|maiden|sur|fore|vor|nach))?name"
    r"|initials|.*(mrn|dob)|.*(birth|geburt|accession|address|phone|email|postcode|zipcode).*"
    r"|ssn|(medical)?(record|hospital|chart|nhs|patient|insurance)(number|no|nr|num|id)"
)
_LIKE_A_PATH = re.compile(r"([a-z]:|\.*)[/\\]\S.*|.*\.(nii|nii\.gz|nrrd|mha|dcm)", re.IGNORECASE)
_SHORTEST_NAME = 6  # a shorter one may be in a cell by chance
# A case that failed lacks these, and a column keeps its name whatever the outcome.
_OURS = re.compile(
    r"grade|plausible|conclusion|side|lesions|main_lobe|summary|model|reviewed|warnings|doubt"
    r"|(p|adc|mismatch|whole|core|solid|enhancing|segment|dice|automatic|why)_.+"
)


class OwnColumns:
    def __init__(self, listing: Listing) -> None:
        own = [c for c in listing.columns.values() if c.name not in ("id", "age", *SOURCES)]
        withheld = [column for column in own if _identifies(column, listing.entries)]
        self._columns = [column for column in own if column not in withheld]
        titles = listed([f"'{column.title}'" for column in withheld])
        self.notes = [f"Not copied, since they may identify patients: {titles}."] * bool(withheld)

    def added_to(
        self, rows: Sequence[Mapping[str, Any]], entries: Sequence[Entry]
    ) -> list[dict[str, Any]]:
        """Under their titles, or as `sheet_grade` where we have a column of that name."""
        ours = {plain_name(name) for name in {name for row in rows for name in row}}
        titles = {}
        for column in self._columns:
            name = plain_name(column.title)
            is_taken = name in ours or _OURS.fullmatch(name)
            titles[column.name] = f"sheet_{name}" if is_taken else column.title

        def cells_of(entry: Entry) -> dict[str, str | None]:
            cells = {} if entry.row.problem else entry.row.cells
            return {title: cells.get(name) or None for name, title in titles.items()}

        return [{**row, **cells_of(entry)} for row, entry in zip(rows, entries, strict=True)]


def _identifies(column: Column, entries: Sequence[Entry]) -> bool:
    title = column.title.rpartition(" (")[0] or column.title
    if _IDENTIFYING.fullmatch(plain_name(title).replace("_", "")):
        return True
    if column_key(column.title) in ("id", *SOURCES):
        return True
    return any(_names_a_place(entry.row.cells.get(column.name, ""), entry) for entry in entries)


def _names_a_place(cell: str, entry: Entry) -> bool:
    """Whether it is a path, or holds the name of a folder that the id stands in for."""
    paths = [(name, each) for name, each in entry.sources() if isinstance(each, Path)]
    folders = {path.name if name == "folder" else path.parent.name for name, path in paths}
    hidden = (name for name in folders - {entry.id} if len(name) >= _SHORTEST_NAME)
    return bool(_LIKE_A_PATH.fullmatch(cell)) or any(name in cell for name in hidden)
