"""Who takes part in training or evaluation, and why the others do not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from GliomaGraderLib.cohort.entries import Entry, Listing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import ids_listed, listed
from GliomaGraderLib.training import labels

FEWEST_IN_CLASS = 3  # with fewer, a fold can be left with one patient of the class, or none


@dataclass(frozen=True)
class Selection:
    entries: list[Entry]
    column: str = ""  # the target
    class_of: Mapping[str, str] = field(default_factory=dict)  # by the text of a cell
    excluded: dict[str, str] = field(default_factory=dict)  # the reason, by id

    @classmethod
    def of(cls, listing: Listing) -> "Selection":
        return cls(listing.entries).without([entry.problem for entry in listing.entries])

    def without_repeats(self) -> "Selection":
        """A study under two ids could be learned from in one fold and scored in another."""
        first_with: dict[tuple[object, ...], Entry] = {}
        reasons: list[str | None] = []
        for entry in self.entries:
            places = entry.image_places
            first = first_with.setdefault(places, entry) if places and all(places) else entry
            reasons.append(None if first is entry else f"It has the same images as {first.id}.")
        return self.without(reasons)

    def without(self, reasons: Sequence[str | None]) -> "Selection":
        """`reasons` has, for each entry, why it is left out, or None to keep it."""
        uses = Counter(entry.id for entry in self.entries)
        pairs = list(zip(self.entries, reasons, strict=True))
        left_out = {
            entry.id if uses[entry.id] == 1 else f"{entry.id} ({entry.row.where})": reason
            for entry, reason in pairs
            if reason is not None
        }
        kept = [entry for entry, reason in pairs if reason is None]
        return replace(self, entries=kept, excluded=self.excluded | left_out)

    @property
    def answers(self) -> list[str]:
        """Each entry's class."""
        return [self.class_of[entry.row.cells[self.column]] for entry in self.entries]

    @property
    def class_counts(self) -> dict[str, int]:
        counts = Counter(self.answers)
        return {label: counts[label] for label in labels.in_order(list(counts))}

    @property
    def last_reason(self) -> str:
        """As a clause, for an error that the exclusions may explain."""
        return list(self.excluded.values())[-1].rstrip(".")

    def described(self, *, since: "Selection | None" = None) -> Iterator[str]:
        """Who was left out, and the classes' sizes; or what has changed `since` another."""
        earlier = since.excluded if since else {}
        ids_by_reason = defaultdict(list)
        for name, reason in self.excluded.items():
            if name not in earlier:
                ids_by_reason[reason].append(name)
        yield from (f"Left out {ids_listed(ids)}. {why}" for why, ids in ids_by_reason.items())
        if self.column and (since is None or ids_by_reason):
            yield self.classes_note

    @property
    def classes_note(self) -> str:
        return f"Classes of {self.column}: {listed(list(self._class_texts())) or 'none'}."

    def _class_texts(self) -> Iterator[str]:
        for label, count in self.class_counts.items():
            cells = [f"'{cell}'" for cell, own in self.class_of.items() if own == label]
            written = "" if cells == [f"'{label}'"] else f", written {listed(cells)}"
            yield f"{label} ({count} patient{'s' * (count != 1)}{written})"

    def has_enough_of(self, classes: Iterable[str]) -> bool:
        counts = self.class_counts
        return all(counts.get(label, 0) >= FEWEST_IN_CLASS for label in classes)

    def check_class_sizes(self) -> None:
        counts = self.class_counts
        for label, count in counts.items():
            self.check_enough(f"the class '{label}' of {self.column}", count, FEWEST_IN_CLASS)
        if len(counts) < 2:
            self.check_enough(f"a second class of {self.column}", 0, FEWEST_IN_CLASS)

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


def labelled_entries(listing: Listing, column: str) -> Selection:
    """Those whose cell in the column names a class."""
    if not column:
        raise InputError("A target column is needed: name it with --target.")
    if not listing.columns:
        raise InputError(f"The cohort has no column '{column}': put a sheet beside the studies.")
    if column not in listing.columns:
        titles = listed([each.title for each in listing.columns.values()], most=30)
        raise InputError(f"The sheet has no column '{column}', only {titles}.")
    selection = Selection.of(listing)
    cells = [entry.row.text(column) for entry in selection.entries]
    read = labels.read_labels([cell for cell in cells if cell], column)

    def reason(cell: str | None) -> str | None:
        if cell is None:
            return f"It has no {column}."
        return f"Its {column} '{cell}' {read.why_not[cell]}." if cell in read.why_not else None

    labelled = selection.without([reason(cell) for cell in cells])
    return replace(labelled, column=column, class_of=read.class_of)
