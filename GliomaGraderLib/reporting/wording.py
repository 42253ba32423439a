"""The grade and its inputs in words, the same in the panel, the report and the terminal."""

import re

from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.result import Driver, Grade, Idh, Result
from GliomaGraderLib.core.vocabulary import (
    SERIES_TITLES,
    Conclusion,
    Origin,
)

CONCLUSION_TITLES = {
    Conclusion.GRADE_4: "Grade 4 likely",
    Conclusion.LOWER_GRADE: "Lower grade likely",
    Conclusion.UNCERTAIN: "Grade uncertain",
}
_GLIOMA_ASSUMED = (
    "The model assumes a glioma: it cannot tell one from a metastasis, lymphoma, abscess or other "
    "lesion."
)
# An input's effect on the expected grade, from which it is worth a word, and a strong one.
_NOTICEABLE_EFFECT = 0.05
_STRONG_EFFECT = 0.3
_LITTLE_BEYOND_AGE = 0.15  # in the probability of an IDH mutation


def is_grade(label: int | str) -> bool:
    """A grade, or a span of them such as 1-2."""
    return re.fullmatch("[1-4](-[1-4])?", str(label)) is not None


def class_title(label: int | str) -> str:
    return f"Grade {label}" if is_grade(label) else str(label)


def percent(probability: float) -> str:
    """Never 0 or 100: no model here is that sure."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def headline(result: Result) -> str:
    if result.grade is None:
        return "Not graded"
    probabilities = result.grade["probabilities"]
    if conclusion := result.grade.get("conclusion"):
        *lower, highest = probabilities
        if conclusion == Conclusion.GRADE_4:
            return f"WHO grade 4 likely ({percent(probabilities[highest])})"
        if conclusion == Conclusion.UNCERTAIN:
            return CONCLUSION_TITLES[Conclusion.UNCERTAIN]
        grades = f" ({joined(lower, 'or')})" if is_grade(highest) else ""
        return f"Lower grade{grades} likely ({percent(1 - probabilities[highest])})"
    predicted = result.grade["predicted"]
    title = (
        f"WHO grade {predicted}"
        if all(map(is_grade, probabilities))
        else f"Class {predicted}"
        if isinstance(predicted, int)
        else predicted
    )
    return f"{title} is most probable ({percent(probabilities[str(predicted)])})"


def verdict_lines(result: Result) -> list[str]:
    if result.grade is None:
        return [result.reason or ""]
    lines = []
    if record := result.grade.get("track_record"):
        lines.append(
            f"Of {record['patients']} patients {record['where']} who were new to the model and got "
            f"this conclusion, {record['grade_4']} had grade 4."
        )
    lines.append(f"Not ruled out: {_listed(result.grade)}.")
    if result.idh:
        lines.append(_idh_line(result.idh))
    return lines + result.grade["notes"]


def driver_lines(grade: Grade) -> list[str]:
    return [_driver_line(driver, list(grade["probabilities"])) for driver in grade["drivers"]]


def input_lines(result: Result) -> list[str]:
    record = result.provenance
    lines = []
    for name, series in record["series"].items():
        facts = [" × ".join(f"{step:.2g}" for step in series["voxel_mm"]) + " mm"]
        if series["identified_by"] != ValueSource.GIVEN:
            facts.append(f"from {series['identified_by']}")
        if name == "adc" and (b_values := series["b_values"]["value"]):
            listed = ", ".join(dict.fromkeys(f"{b:.0f}" for b in b_values))
            facts.append(f"fitted from b = {listed} ({series['b_values']['source']})")
        elif name == "adc" and (unit := series["unit"]["value"]):
            facts.append(f"unit {_unit_text(unit)} ({series['unit']['source']})")
        lines.append(
            f"{SERIES_TITLES[name]}: {'; '.join(facts)}{'' if series['used'] else '; not used'}"
        )
    if (age := record["age_years"])["value"]:
        lines.append(f"Age: {age['value']:.3g} years ({age['source']})")
    return lines + result.notes


def basis_lines(result: Result) -> list[str]:
    """What any reader must know: who made the outlines, and what no model here can do."""
    record = result.provenance
    if (origin := record["segmentation"]) is None:
        return []
    if record.get("reviewed"):
        outlines = "The outlines were reviewed by a person."
    elif origin == Origin.AUTOMATIC:
        outlines = "The outlines are automatic, and have not been reviewed."
    else:
        outlines = f"The outlines were {origin.replace(Origin.DRAWN, 'supplied by the user')}."
    return [outlines, *[_GLIOMA_ASSUMED] * bool(result.grade)]


def _listed(grade: Grade) -> str:
    labels = [str(label) for label in grade["plausible"]]
    text = f"{labels[0]} only" if len(labels) == 1 else joined(labels, "and")
    return (
        f"grade{'s' * (len(labels) > 1)} {text}"
        if all(map(is_grade, grade["probabilities"]))
        else text
    )


def joined(words: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def _idh_line(idh: Idh) -> str:
    line = f"Probability of an IDH mutation: {percent(idh['mutant_probability'])}."
    by_age = idh.get("by_age_alone")
    if by_age is None or abs(by_age - idh["mutant_probability"]) > _LITTLE_BEYOND_AGE:
        return line
    return f"{line} The images add little to that: age alone gives {percent(by_age)}."


def _driver_line(driver: Driver, classes: list[str]) -> str:
    effect = driver["effect"]
    subject = driver["input"]
    if driver["value"]:
        subject += f" ({driver['value']})"
    if abs(effect) < _NOTICEABLE_EFFECT:
        return f"{subject} made little difference."
    strongly = "strongly " * (abs(effect) >= _STRONG_EFFECT)
    if all(map(is_grade, classes)):
        return f"{subject} speaks {strongly}for a {'higher' if effect > 0 else 'lower'} grade."
    return f"{subject} speaks {strongly}for {classes[-1 if effect > 0 else 0]}."


def _unit_text(unit: str) -> str:
    return unit.replace("2/", "²/") if "/" in unit else f"{unit} mm²/s"
