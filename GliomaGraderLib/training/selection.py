"""Who takes part in training or evaluation, and why the others do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from GliomaGraderLib.cohort.entries import Entry, read_cohort
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.training import labels

FEWEST_IN_CLASS = 3  # with fewer, a fold can be left with one patient of the class, or none


@dataclass(frozen=True)
class Selection:
    entries: list[Entry]
    excluded: dict[str, str] = field(default_factory=dict)  # the reason, by id

    def without(self, reasons: Sequence[str | None]) -> "Selection":
        """`reasons` has, for each entry, why it is left out, or None to keep it."""
        pairs = list(zip(self.entries, reasons, strict=True))
        kept = [entry for entry, reason in pairs if reason is None]
        left_out = {entry.id: reason for entry, reason in pairs if reason is not None}
        return Selection(kept, self.excluded | left_out)

    def cells(self, column: str) -> list[str]:
        return [entry.row.cells[column] for entry in self.entries]

    @property
    def last_reason(self) -> str:
        """As a clause, for an error that the exclusions may explain."""
        return list(self.excluded.values())[-1].rstrip(".")

    def check_class_sizes(self, column: str) -> None:
        cells = self.cells(column)
        classes = labels.classes_of(cells)
        counts = Counter(labels.class_numbers(cells, classes))
        for number, label in enumerate(classes):
            self.check_enough(f"the class '{label}' of {column}", counts[number], FEWEST_IN_CLASS)
        if len(classes) < 2:
            self.check_enough(f"a second class of {column}", 0, FEWEST_IN_CLASS)

    def check_enough(self, what: str, count: int, fewest: int) -> None:
        if count < fewest:
            why = (
                f" ({len(self.excluded)} left out, such as: {self.last_reason})"
                if self.excluded
                else ""
            )
            raise InputError(
                f"Too few patients: {what} has {count}, and at least {fewest} are needed{why}."
            )


def labelled_entries(cohort: Cohort, column: str, *, skip: Path) -> Selection:
    """Those with a value in the column. `skip` is a folder that is no study."""
    entries = read_cohort(cohort, also=[column] if column else [], skip=skip)
    if not column:
        raise InputError("A target column is needed: name it with --target.")
    if not any(column in entry.row.cells for entry in entries):
        raise InputError(
            f"{cohort} has no column '{column}'; a folder needs a sheet with it beside the studies."
        )
    reasons = [None if entry.row.text(column) else f"It has no {column}." for entry in entries]
    return Selection(entries).without(reasons)
