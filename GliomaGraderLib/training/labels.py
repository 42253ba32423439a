"""Class labels, however they are spelled."""

import re
from collections import Counter
from collections.abc import Sequence

_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_SYNONYMS = {
    "low": "low|lgg|lowgrade|lowergrade|lowgradeglioma",
    "high": "high|hgg|highgrade|highgradeglioma",
    "wildtype": "(idh1?)?(wt|wild|wildtype)",
    "mutant": "(idh1?)?(mut|mutant|mutated|mutation)",
}
_ORDER = ("low", "wildtype", "high", "mutant")


def meaning(label: str) -> str:
    """The same text for all spellings of a class: `WHO IV`, `grade 4` and `4.0` give `4`."""
    text = re.sub(r"[\s_\-°]", "", label.casefold())
    if grade := re.fullmatch(
        r"(?:cns|who|grade|grad|gg|g)*(?:0*(\d+)(?:[.,]0*)?|(iv|i{1,3}))", text
    ):
        return grade[1] or _ROMAN[grade[2]]
    return next((key for key, pattern in _SYNONYMS.items() if re.fullmatch(pattern, text)), text)


def classes_of(labels: Sequence[str]) -> list[str]:
    """In order; grades as digits, other classes in their commonest spelling."""
    spelling: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        key = meaning(label)
        spelling.setdefault(key, key if key.isdecimal() else label)

    def rank(key: str) -> tuple[int, str]:
        return int(key) if key.isdecimal() else _ORDER.index(key) if key in _ORDER else 1000, key

    return [spelling[key] for key in sorted(spelling, key=rank)]


def are_ordered(classes: Sequence[str]) -> bool:
    return all(label.isdecimal() for label in classes)


def class_numbers(labels: Sequence[str], classes: Sequence[str]) -> list[int]:
    keys = [meaning(label) for label in classes]
    return [keys.index(meaning(label)) for label in labels]
