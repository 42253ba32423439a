"""A result in words, the same in the panel, the report and the terminal."""

from collections.abc import Callable

from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.result import Driver, Grade, Result
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, REGION_TITLES, SERIES_TITLES

ADC_REFERENCE = (
    "Published ranges, which overlap widely: a mean below 1201, or below 1.65 times white matter, "
    "favoured IDH-wildtype in 44 non-enhancing gliomas (PubMed 29572636); a minimum below 1185 "
    "favoured high grade in 162 diffuse gliomas (PubMed 22207304)."
)
_NOTICEABLE_EFFECT = 0.05  # in grades; less would be printed as 0.0


def class_title(label: int | str) -> str:
    return f"Grade {label}" if str(label).isdecimal() else str(label)


def percent(probability: float) -> str:
    """Never 0 or 100: no model here is that sure."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def headline(result: Result) -> str:
    if result.grade is None:
        return "Not graded"
    predicted = result.grade["predicted"]
    title = f"WHO grade {predicted}" if isinstance(predicted, int) else str(predicted)
    return f"{title} is most probable ({percent(result.grade['probabilities'][str(predicted)])})"


def verdict_lines(result: Result) -> list[str]:
    if result.grade is None:
        return [result.reason or ""]
    lines = [f"Not ruled out at 90% coverage: {_listed(result.grade)}."]
    if result.idh:
        lines.append(
            f"Probability of an IDH mutation: {percent(result.idh['mutant_probability'])}."
        )
    return lines + result.grade["notes"]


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
    if whole["side"]:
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
    text = f"{labels[0]} only" if len(labels) == 1 else f"{', '.join(labels[:-1])} and {labels[-1]}"
    return f"grade{'s' * (len(labels) > 1)} {text}" if labels[0].isdecimal() else text


def _driver_line(driver: Driver, classes: list[str]) -> str:
    effect = driver["effect"]
    subject = driver["input"]
    if driver["value"]:
        subject += f" ({driver['value']})"
    if abs(effect) < _NOTICEABLE_EFFECT:
        return f"{subject} made little difference."
    if classes[0].isdecimal():
        return (
            f"{subject} {'raised' if effect > 0 else 'lowered'} the expected grade by "
            f"{abs(effect):.1f}."
        )
    return f"{subject} pushed towards {classes[-1 if effect > 0 else 0]}."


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
