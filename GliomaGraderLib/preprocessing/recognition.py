"""Telling a folder's series apart by their looks, where names and tags cannot."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from GliomaGraderLib.io.series_names import Candidate, by_kind, by_preference, by_time

Found: TypeAlias = Candidate[Any]
Looks: TypeAlias = Callable[[Found], Mapping[str, float]]

_LOOK = "the look of its images"
_T1_KINDS = ("t1", "t1c")
# An ADC map looks like a T2 to the network, so no T2 is recognised by its look alone.
_KINDS_BY_LOOK = (*_T1_KINDS, "flair")
_LIKELY_FROM = 0.5
_SURE_FROM = 0.9
# A T1 that passed for a T1c would hide all enhancement, and nothing else could show that.
_LONE_T1C_FROM = 0.99
_MOST_UNKNOWN = 12  # more images than these without a name are no one study


def recognised(candidates: list[Found], looks: Looks, taken: Mapping[Found, str]) -> list[Found]:
    """Without those that are `taken`: the user has named each of them as that series."""
    if not any(each.kind in _T1_KINDS for each in candidates) and "t1c" not in taken.values():
        candidates = _with_unknown_named(candidates, looks, taken)
    pool = [each for each in candidates if each.kind in _T1_KINDS]
    others = [each for each in candidates if each not in pool and each not in taken]
    if len(named := [each for each in pool if each in taken]) == 1 == len(pool) - 1:
        (other,) = set(pool) - set(named)
        return [*others, _counterpart(other, named[0], taken[named[0]], looks)]
    free = [each for each in pool if each not in taken]
    return [*others, *by_time(_t1_kinds_by_look(free, looks))]


def may_be_t1c(candidate: Found) -> bool:
    is_settled = candidate.said_pre_contrast or candidate.evidence.endswith(_LOOK)
    return candidate.kind == "t1" and not is_settled


def _with_unknown_named(
    candidates: list[Found], looks: Looks, taken: Mapping[Found, str]
) -> list[Found]:
    unknown = [each for each in candidates if each.is_unknown and each not in taken]
    if len(unknown) > _MOST_UNKNOWN:
        return candidates
    found = []
    for kind in set(_KINDS_BY_LOOK) - {each.kind for each in candidates} - set(taken.values()):
        fitting = [each for each in unknown if looks(each).get(kind, 0) >= _SURE_FROM]
        found += [each.taken_as(kind, _evidence(each)) for each in fitting]
    kinds = {each.kind for each in found}
    is_lone = "t1" not in kinds and "t1" not in taken.values()
    doubted = [c for c in found if is_lone and c.kind == "t1c" and looks(c)["t1c"] < _LONE_T1C_FROM]
    return [*candidates, *(each for each in found if each not in doubted)]


def _counterpart(other: Found, named: Found, named_as: str, looks: Looks) -> Found:
    """Naming one of two that were alike settles the other, unless that looks the same."""
    is_said = other.said_pre_contrast or other.said_post_contrast
    if other.kind != named.kind or named_as not in _T1_KINDS or is_said:
        return other
    if looks(other).get(named_as, 0) >= _SURE_FROM:
        return other.taken_as(named_as, _evidence(other))
    return other.taken_as("t1c" if named_as == "t1" else "t1", "the other of two T1 series")


def _t1_kinds_by_look(pool: list[Found], looks: Looks) -> list[Found]:
    kinds = by_kind(pool)
    if len(pool) == 1:
        (only,) = pool
        is_unnamed_t1 = only.kind == "t1" and only.dicom_number and not only.said_pre_contrast
        is_t1c = is_unnamed_t1 and looks(only).get("t1c", 0) >= _LONE_T1C_FROM
        return [only.taken_as("t1c", _evidence(only))] if is_t1c else pool
    is_contested = any(len(by_preference(rivals)[0]) > 1 for rivals in kinds.values())
    if "t1c" in kinds and not is_contested:
        return pool
    return [_by_look(each, looks) for each in pool]


def _by_look(candidate: Found, looks: Looks) -> Found:
    if candidate.said_pre_contrast or candidate.said_post_contrast:
        return candidate
    likely = [kind for kind in _T1_KINDS if looks(candidate).get(kind, 0) > _LIKELY_FROM]
    return candidate.taken_as(likely[0], _evidence(candidate)) if likely else candidate


def _evidence(candidate: Found) -> str:
    number = candidate.dicom_number
    return f"DICOM series {number}, by {_LOOK}" if number else _LOOK
