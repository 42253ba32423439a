"""Which series a name or a set of DICOM tags suggests, and which of many is which."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_NOT_OURS = (
    "locali[sz]er|loc|scout|aahead|survey|calibration|screensave|mip|swi|swan|t2star|hemo"
    "|asl|cbf|cbv|dsc|perf|perfusion|tof|mra|fa|colfa|l[123]|eadc|exp|exponential|tensor|sub"
    "|subtraction|phase|bold|fmri|fieldmap|brainmask|parenchyma|pd|enhancement"
)
_CONTRAST = r"c|ce|gd|gad|gado|gadolinium|km|post|postgd|postcontrast|contrast|mdc|cm|plus"
_DERIVED = "bias|mpr|reformat|rfmt|n4|nd|derived|trace|tracew|aligned"
# T2 weighting needs a long echo and repetition time, T1 weighting short ones or an inversion.
_T2_ECHO_FROM_MS = 70
_T2_REPETITION_FROM_MS = 2000
_T1_ECHO_BELOW_MS = 30
_T1_REPETITION_BELOW_MS = 1000
_T1_INVERSION_MS = (300, 1500)  # a shorter one suppresses fat
_FLAIR_INVERSION_MS = (1500, 3000)  # around where fluid gives no signal


@dataclass(frozen=True)
class Candidate(Generic[T]):
    """Something that may be a series of the study: a file, a DICOM series or a scene node."""

    source: T
    name: str
    kind: str | None  # a key of SERIES_TITLES, or "mask"
    evidence: str = "its name"
    derived: bool = False
    start_s: float | None = None
    said_pre_contrast: bool = False
    dicom_number: str | None = None  # None unless it is a DICOM series


@dataclass
class Proposal(Generic[T]):
    chosen: dict[str, list[Candidate[T]]] = field(default_factory=dict)
    ambiguous: dict[str, list[Candidate[T]]] = field(default_factory=dict)


def words(name: str) -> str:
    """Lower-case words between single spaces, with T1 and T2 set apart from what they touch."""
    text = re.sub(r"(?i)t2\s*\*", " t2star ", name.replace("+", " plus "))
    text = re.sub(r"(?i)(pre|post)[\W_]?op|(?<![a-z])(sub|ses)-[a-z0-9]+", " ", text)
    text = re.sub(
        r"(?i)(?<![a-z0-9])(s|e|ax|sag|cor|3d|2d)?(t[12])(?!star|\d)(?:wi?)?", r" \2 ", text
    )
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def says(name: str, alternatives: str) -> bool:
    return re.search(f" (?:{alternatives}) ", words(name)) is not None


def names_another_kind(name: str) -> bool:
    return says(name, _NOT_OURS) or (says(name, "gre") and not says(name, "t1"))


def names_contrast(name: str) -> bool:
    return says(name, _CONTRAST) and not _says_pre_contrast(name)


def kind_from_name(name: str) -> str | None:
    if says(name, "mask|seg|segm|segmentation|dseg|labels?|roi|tumou?rmask|glistrboost"):
        return None if says(name, "brain|parenchyma|head|skull") else "mask"
    if names_another_kind(name):
        return None
    if says(name, r"d?adc\w*|apparent diffusion"):
        return "adc"
    if says(name, r"dwi\w*|dti|diff|diffusion|tracew?|b ?\d{3,4}|b0"):
        return "dwi"
    if says(name, "dce|dyn|dynamic"):
        return "dynamic"
    if says(name, "t1|mprage|mp rage|f?spgr|bravo"):
        return "t1c" if names_contrast(name) else "t1"
    if says(name, r"\w*flair\w*|t2 f|dark ?fluid|tirm|da fl"):
        return "flair"
    return "t2" if says(name, "t2") else None


def candidate_from_name(source: T, name: str) -> Candidate[T]:
    return Candidate(
        source,
        name,
        kind_from_name(name),
        derived=says(name, _DERIVED),
        said_pre_contrast=_says_pre_contrast(name),
    )


def kind_from_timing(repetition_ms: Any, echo_ms: Any, inversion_ms: Any) -> str | None:
    """From the values of DICOM tags, any of which may be empty."""
    if not repetition_ms or not echo_ms:
        return None
    inversion = float(inversion_ms or 0)
    if float(echo_ms) > _T2_ECHO_FROM_MS and float(repetition_ms) > _T2_REPETITION_FROM_MS:
        if not inversion_ms:
            return "t2"
        return "flair" if _FLAIR_INVERSION_MS[0] <= inversion <= _FLAIR_INVERSION_MS[1] else None
    prepared = _T1_INVERSION_MS[0] <= inversion < _T1_INVERSION_MS[1]
    saturated = float(repetition_ms) < _T1_REPETITION_BELOW_MS
    return "t1" if float(echo_ms) < _T1_ECHO_BELOW_MS and (saturated or prepared) else None


def propose(candidates: Iterable[Candidate[T]]) -> Proposal[T]:
    """One candidate for each kind, or all of them where there is no reason to prefer one."""
    by_kind: dict[str, list[Candidate[T]]] = defaultdict(list)
    for candidate in candidates:
        if candidate.kind:
            by_kind[candidate.kind].append(candidate)
    for kind, rivals in by_kind.items():
        by_kind[kind] = [rival for rival in rivals if not rival.derived] or rivals
    _tell_t1_pair_apart(by_kind)
    proposal: Proposal[T] = Proposal()
    for kind, rivals in by_kind.items():
        b_values = {b_from_name(rival.name) for rival in rivals} - {None}
        one_b_each = kind == "dwi" and len(b_values) == len(rivals)
        (proposal.chosen if len(rivals) == 1 or one_b_each else proposal.ambiguous)[kind] = rivals
    return proposal


def b_from_name(name: str) -> float | None:
    found = re.findall(r"(?<= )(?:dwi)?b ?(\d{1,4})(?= )", words(name))
    return float(found[0]) if len(found) == 1 else None


def _says_pre_contrast(name: str) -> bool:
    return says(
        name, r"pre|pre(gd|contrast)|nativ|native|t1 n|(no|non|without|wo|ohne|sans|sin) \w+"
    )


def _tell_t1_pair_apart(by_kind: dict[str, list[Candidate[T]]]) -> None:
    """Of two T1 series that nothing else tells apart, the later one follows the injection."""
    for kind, other in (("t1", "t1c"), ("t1c", "t1")):
        pair = by_kind.get(kind, [])
        starts = {candidate.start_s for candidate in pair} - {None}
        if len(pair) != 2 or len(starts) != 2 or other in by_kind:
            continue
        earlier, later = sorted(pair, key=lambda candidate: candidate.start_s or 0)
        # Two that are both named as one kind are repeats, not a pair.
        if later.said_pre_contrast or kind_from_name(earlier.name) == "t1c":
            continue
        by_kind["t1"] = [replace(earlier, evidence="the earlier of two T1 series")]
        by_kind["t1c"] = [replace(later, evidence="the later of two T1 series")]
        return
