"""The classes in a column of labels, however they are spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

LOW, HIGH = "low", "high"
IDH = ("wildtype", "mutant")
_GLIOBLASTOMA = "glioblastoma"
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_GRADE = r"(?:(?:cns|who|grades?|grad|gr|gg|g)[_\-.:]*)*(iv|i{1,3}|0*[1-4](?:[.,]0*)?)"
_GRADES = re.compile(rf"{_GRADE}(?:(?:-|/|or|to|and|&){_GRADE})?")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?")
_SYNONYMS = {
    LOW: "low|lgg|(low|lower)grade(glioma)?",
    HIGH: "high|hgg|highgrade(glioma)?",
    _GLIOBLASTOMA: "(gbm?|glioblastoma)(multiforme)?(idh)?(wt|wildtype)?",
    "wildtype": "(idh1?)?(wt|wild|wildtype)",
    "mutant": "(idh[12]?)?(mut|mutant|mutated|mutation|r132[a-z]|r172[a-z])",
    "no": "no|n|false|neg|negative",
    "yes": "yes|y|true|pos|positive",
    "female": "f|female",
    "male": "m|male",
}
_ORDER = (LOW, "wildtype", "no", HIGH, "mutant", "yes")
_UNDECIDED = re.compile(
    r"(who|grade|idh1?|histology|pathology|result)*"
    r"(nos|nec|n[adk]|tb[acd]|unk|missing|pending|awaited|awaiting.*|outstanding|indeterminate"
    r"|inconclusive|equivocal|un(known|clear|certain|determined|graded|specified|tested|available)"
    r"|not(done|tested|known|available|applicable|assessed|determined|graded|reported)"
    r"|nototherwisespecified|no(data|biopsy|histology|tissue|result))(histology|pathology)?"
)


@dataclass(frozen=True)
class Labels:
    """A column's cells, read as classes."""

    class_of: dict[str, str]  # by the text of a cell
    why_not: dict[str, str]  # for each other text, why it is no class


def read_labels(cells: Sequence[str], column: str) -> Labels:
    """Grades become "4" or "1-2", other numbers "mgmt=1", and words keep their commonest spelling.

    Only grades are plain digits, because a result calls such a class a WHO grade.
    """
    counts = Counter(cells)
    why_not = {cell: "is no finding" for cell in counts if _is_undecided(cell)}
    meanings = {cell: meaning(cell) for cell, _ in counts.most_common() if cell not in why_not}
    if _are_grades(meanings, counts, column):
        meanings = {cell: "4" if key == _GLIOBLASTOMA else key for cell, key in meanings.items()}
        why_not |= {cell: "is no WHO grade" for cell, key in meanings.items() if not is_grade(key)}
        grades = {cell: key for cell, key in meanings.items() if cell not in why_not}
        class_of = _without_overlap(grades, counts)
        return Labels(class_of, why_not | dict.fromkeys(grades.keys() - class_of, "spans classes"))
    if LOW in meanings.values() or HIGH in meanings.values():
        meanings = {c: HIGH if key in ("4", _GLIOBLASTOMA) else key for c, key in meanings.items()}
        why_not |= {c: "is neither low nor high" for c, key in meanings.items() if is_grade(key)}
    names: dict[str, str] = {}
    for cell, key in meanings.items():
        if _NUMBER.fullmatch(key):
            names[key] = f"{column}={key}"
        else:
            names.setdefault(key, HIGH if key == HIGH != meaning(cell) else cell)
    return Labels({c: names[key] for c, key in meanings.items() if c not in why_not}, why_not)


def meaning(label: str) -> str:
    """The same text for all spellings of a class: `WHO IV`, `grade 4` and `4.0` give `4`."""
    text = _compact(label)
    if found := _GRADES.fullmatch(text):
        ends = {_ROMAN.get(end) or end.lstrip("0")[0] for end in found.groups() if end}
        return "-".join(sorted(ends))
    if _NUMBER.fullmatch(text):
        return f"{float(text.replace(',', '.')):.15g}"
    words = re.sub(r"(?<=[^\W\d])[_\-,]+(?=\w)|_", "", text)
    return next((key for key, pattern in _SYNONYMS.items() if re.fullmatch(pattern, words)), words)


def is_grade(label: str) -> bool:
    return bool(re.fullmatch(r"[1-4](-[1-4])?", label))


def members(label: str) -> set[str]:
    """What a class is made of: two classes that share any of it hold some of the same patients."""
    key = meaning(label)
    key = {LOW: "1-3", HIGH: "4", _GLIOBLASTOMA: "4"}.get(key, key)
    if is_grade(key):
        return {str(grade) for grade in range(int(key[0]), int(key[-1]) + 1)}
    return {key}


def in_order(classes: Sequence[str]) -> list[str]:
    """Each once, the mildest first."""

    def rank(label: str) -> tuple[float, str]:
        key = meaning(label.rpartition("=")[2])
        if is_grade(key) or _NUMBER.fullmatch(key):
            return float(key[0] if is_grade(key) else key), key
        return _ORDER.index(key) if key in _ORDER else len(_ORDER), key

    return sorted(set(classes), key=rank)


def are_ordered(classes: Sequence[str]) -> bool:
    return all(map(is_grade, classes))


def _compact(label: str) -> str:
    text = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"[\s°]", "", re.sub("[\u2010-\u2015\u2212]", "-", text))


def _is_undecided(cell: str) -> bool:
    return "?" in cell or bool(_UNDECIDED.fullmatch(re.sub(r"[\W_]", "", cell.casefold())))


def _are_grades(meanings: dict[str, str], counts: Counter[str], column: str) -> bool:
    grades = [cell for cell, key in meanings.items() if is_grade(key)]
    others = [cell for cell, key in meanings.items() if not is_grade(key) and key != _GLIOBLASTOMA]
    keys = set(meanings.values())
    # Codes count from 0 or 1, as in 0 for low and 1 for high grade.
    is_code = "1" in keys and "4" not in keys and not keys.isdisjoint(("0", "-1"))
    if is_code or sum(counts[cell] for cell in grades) <= sum(counts[cell] for cell in others):
        return False
    spelled_so = any(not _NUMBER.fullmatch(_compact(cell)) for cell in grades)
    titled_so = bool(re.search(r"grad|who", column))
    return (
        spelled_so or titled_so or ("1" not in keys and not keys.isdisjoint(("4", _GLIOBLASTOMA)))
    )


def _without_overlap(grades: dict[str, str], counts: Counter[str]) -> dict[str, str]:
    """A span such as 1-2 takes in its grades if it is as common as they are, or is left out."""
    spans = sorted(
        {key for key in grades.values() if "-" in key}, key=lambda k: (len(members(k)), k)
    )
    for span in spans:
        own = [cell for cell, key in grades.items() if key == span]
        met = [c for c, key in grades.items() if key != span and members(key) & members(span)]
        holds_them = all(members(grades[cell]) < members(span) for cell in met)
        if holds_them and sum(counts[c] for c in own) >= sum(counts[c] for c in met):
            grades = grades | dict.fromkeys(met, span)
        else:
            grades = {cell: key for cell, key in grades.items() if key != span}
    return grades
