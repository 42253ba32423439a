"""A result in words, the same in the panel, the report and the terminal."""

from collections.abc import Callable

from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.result import Driver, Grade, Idh, Result
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, REGION_TITLES, SERIES_TITLES, Conclusion

ADC_REFERENCE = (
    "Published ranges, which overlap widely: a mean below 1201, or below 1.65 times white matter, "
    "favoured IDH-wildtype in 44 non-enhancing gliomas (PubMed 29572636); a minimum below 1185 "
    "favoured high grade in 162 diffuse gliomas (PubMed 22207304)."
)
CONCLUSION_TITLES = {
    Conclusion.GRADE_4: "Grade 4 likely",
    Conclusion.LOWER_GRADE: "Lower grade likely",
    Conclusion.UNCERTAIN: "Grade uncertain",
}
# An input's effect on the expected grade, from which it is worth a word, and a strong one.
_NOTICEABLE_EFFECT = 0.05
_STRONG_EFFECT = 0.3
_LITTLE_BEYOND_AGE = 0.15  # in the probability of an IDH mutation
_SIDED_PLACES = {"insula": "insula", "deep": "deep structures", "cerebellum": "cerebellum"}


def class_title(label: int | str) -> str:
    return f"Grade {label}" if str(label).isdecimal() else str(label)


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
        grades = f" ({_joined(lower, 'or')})" if highest.isdecimal() else ""
        return f"Lower grade{grades} likely ({percent(1 - probabilities[highest])})"
    predicted = result.grade["predicted"]
    title = f"WHO grade {predicted}" if isinstance(predicted, int) else str(predicted)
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


def place_words(side: str | None, lobe: str) -> str:
    """Such as "the left frontal lobe"."""
    if lobe == "brainstem":
        return "the brainstem"
    place = _SIDED_PLACES.get(lobe, f"{lobe} lobe")
    return f"the {place}, on both sides" if side == "both" else f"the {side} {place}"


def driver_lines(grade: Grade) -> list[str]:
    return [_driver_line(driver, list(grade["probabilities"])) for driver in grade["drivers"]]


def measurement_rows(result: Result) -> list[list[str]]:
    """A header, then a row for each quantity that is known in some region."""
    regions = {REGION_TITLES[name]: region for name, region in result.regions.items()}
    columns = [*regions.items(), *result.other_regions.items()]
    quantities: dict[str, Callable[[Measurements], str]] = {
        "Volume, mL": lambda r: _number(r["volume_ml"], ".1f"),
        "Axial diameters, mm": _diameters,
        f"ADC mean, {ADC_UNIT_TEXT}": lambda r: _number(r["adc"]["mean"], ".0f"),
        "ADC median": lambda r: _number(r["adc"]["median"], ".0f"),
        "ADC 10th percentile": lambda r: _number(r["adc"]["p10"], ".0f"),
        "ADC / white matter": lambda r: _number(r["adc"]["ratio_to_white_matter"], ".2f"),
        "Relative enhancement": lambda r: _number(r["enhancement"]["relative"], "+.0%"),
        "Two-point slope, 1/s": lambda r: _number(r["enhancement"]["slope_per_s"], ".2g"),
        "Wash-in slope, 1/s": _wash_in_slope,
    }
    rows = [[title, *(text(region) for _, region in columns)] for title, text in quantities.items()]
    known = [row for row in rows if set(row[1:]) != {"–"}]
    return [["", *(title for title, _ in columns)], *known] if known else []


def measurement_notes(result: Result) -> list[str]:
    whole = result.regions["whole"]
    solid = result.regions["solid"]
    notes = []
    findings = result.findings
    if findings and findings["main_lobe"]:
        notes.append(
            f"The outline lies mainly in {place_words(whole['side'], findings['main_lobe'])}."
        )
    elif whole["side"]:
        notes.append(
            "On both sides." if whole["side"] == "both" else f"On the patient's {whole['side']}."
        )
    if solid["adc"]["mean"]:
        white = result.provenance["white_matter"]
        own = (
            f", against {white['adc']:.0f} in this patient's white matter"
            if white and white["adc"]
            else ""
        )
        notes.append(
            f"The solid tumour's mean ADC is {solid['adc']['mean']:.0f}{own}. {ADC_REFERENCE}"
        )
    if findings and findings["adc_median_ratio"]:
        notes.append(
            f"The whole tumour's median ADC is {findings['adc_median_ratio']:.2f} times that of "
            f"the opposite hemisphere, and its 10th percentile "
            f"{findings['adc_p10_ratio']:.2f} times."
        )
    if whole["enhancement"]["slope_per_s"] is not None:
        interval = result.provenance["interval_s"]
        notes.append(
            f"The slope is a two-point slope over {interval['value']:g} s ({interval['source']}), "
            "not a kinetic one."
        )
    return notes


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
    if record["segmentation"]:
        lines.append(f"Regions: {record['segmentation']}")
    return lines


def _listed(grade: Grade) -> str:
    labels = [str(label) for label in grade["plausible"]]
    text = f"{labels[0]} only" if len(labels) == 1 else _joined(labels, "and")
    return f"grade{'s' * (len(labels) > 1)} {text}" if labels[0].isdecimal() else text


def _joined(words: list[str], conjunction: str) -> str:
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
    if classes[0].isdecimal():
        return f"{subject} speaks {strongly}for a {'higher' if effect > 0 else 'lower'} grade."
    return f"{subject} speaks {strongly}for {classes[-1 if effect > 0 else 0]}."


def _unit_text(unit: str) -> str:
    return unit.replace("2/", "²/") if "/" in unit else f"{unit} mm²/s"


def _number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def _diameters(region: Measurements) -> str:
    longest = region["diameters"]["longest_mm"]
    across = region["diameters"]["perpendicular_mm"]
    return "–" if longest is None else f"{longest:.0f} × {across:.0f}"


def _wash_in_slope(region: Measurements) -> str:
    wash_in = region["enhancement"]["wash_in"]
    return _number(wash_in["slope_per_s"] if wash_in else None, ".2g")
