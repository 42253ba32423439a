"""Which of a study's candidates is each series, as far as names and tags can say."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from GliomaGraderLib.io.series_words import (
    b_from_name,
    kind_from_name,
    names_a_copy,
    names_nothing,
    names_pre_contrast,
    says,
    shells,
)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Candidate(Generic[T]):
    """Something that may be a series of the study: a file, a DICOM series or a scene node."""

    source: T
    name: str
    kind: str | None  # a key of SERIES_TITLES, or "mask"
    evidence: str = "its name"
    derived: bool = False
    corrected: bool = False  # a mask that a person has worked on
    start_s: float | None = None
    said_pre_contrast: bool = False
    said_post_contrast: bool = False
    dicom_number: str | None = None  # None unless it is a DICOM series
    b_values: frozenset[float] = frozenset()  # of a DWI, as far as they are known unread
    is_unknown: bool = False  # nothing says what it is, nor that it is something else

    def taken_as(self, kind: str | None, evidence: str) -> "Candidate[T]":
        return replace(self, kind=kind, evidence=evidence)


@dataclass
class Proposal(Generic[T]):
    chosen: dict[str, list[Candidate[T]]] = field(default_factory=dict)
    ambiguous: dict[str, list[Candidate[T]]] = field(default_factory=dict)


def candidate_from_name(source: T, name: str) -> Candidate[T]:
    kind = kind_from_name(name)
    b_value = b_from_name(name)
    return Candidate(
        source,
        name,
        kind,
        derived=names_a_copy(name),
        said_pre_contrast=names_pre_contrast(name),
        said_post_contrast=kind == "t1c",
        corrected=kind == "mask" and says(name, r"manual\w*|corrected|edited"),
        b_values=shells([b_value]) if kind == "dwi" and b_value is not None else frozenset(),
        is_unknown=names_nothing(name),
    )


def propose(candidates: Iterable[Candidate[T]]) -> Proposal[T]:
    """One candidate for each kind, or all of them where there is no reason to prefer one."""
    proposal: Proposal[T] = Proposal()
    for kind, rivals in by_kind(by_time(list(candidates))).items():
        if tiers := by_preference(rivals):
            best = tiers[0]
            (proposal.ambiguous if best[1:] else proposal.chosen)[kind] = [
                candidate for option in best for candidate in option
            ]
    return proposal


def by_kind(candidates: Iterable[Candidate[T]]) -> dict[str, list[Candidate[T]]]:
    found: dict[str, list[Candidate[T]]] = defaultdict(list)
    for candidate in candidates:
        if candidate.kind:
            found[candidate.kind].append(candidate)
    return dict(found)


def by_preference(rivals: list[Candidate[T]]) -> list[list[list[Candidate[T]]]]:
    """Tiers of equally good options. An option is one candidate, or the parts of one DWI."""
    if rivals[0].kind != "dwi":
        return _tiers(rivals)
    complete = [each for each in rivals if len(each.b_values) > 1]
    singles = [each for each in rivals if len(each.b_values) == 1]
    parts = [
        _tiers([each for each in singles if each.b_values == b_values])[0]
        for b_values in dict.fromkeys(each.b_values for each in singles)
    ]
    can_join = len(parts) > 1 and all(len(options) == 1 for options in parts)
    joined = [[[options[0][0] for options in parts]]] if can_join else []
    # Alone, an image that is only called B0 is a field map or a reference scan.
    rest = [each for each in rivals if each not in complete and not _is_bare_b0(each)]
    return [*_tiers(complete), *joined, *([] if can_join else _tiers(rest))]


def _tiers(rivals: list[Candidate[T]]) -> list[list[list[Candidate[T]]]]:
    def rank(each: Candidate[T]) -> tuple[bool, bool, bool]:
        return not each.corrected, _is_bare_b0(each), each.derived

    ranks = sorted({rank(each) for each in rivals})
    return [[[each] for each in rivals if rank(each) == tier] for tier in ranks]


def _is_bare_b0(candidate: Candidate[T]) -> bool:
    return candidate.b_values == {0} and not says(candidate.name, r"dwi\w*|dti|diff\w*")


def by_time(candidates: list[Candidate[T]]) -> list[Candidate[T]]:
    """Of two T1 series that nothing else tells apart, the later one follows the injection."""
    pool = [each for each in candidates if each.kind in ("t1", "t1c")]
    pair = [each for each in pool if not each.derived] or pool
    starts = {each.start_s for each in pair} - {None}
    if len(pair) != 2 or len(starts) != 2 or len({each.kind for each in pool}) > 1:
        return candidates
    earlier, later = sorted(pair, key=lambda candidate: candidate.start_s or 0)
    # Two that are both named as one kind are repeats, not a pair.
    if later.said_pre_contrast or earlier.said_post_contrast:
        return candidates
    return [
        *(each for each in candidates if each not in pool),
        earlier.taken_as("t1", "the earlier of two T1 series"),
        later.taken_as("t1c", "the later of two T1 series"),
    ]
