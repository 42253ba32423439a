"""The findings and the measurements as rows of text, with the notes that stand under them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from GliomaGraderLib.core.measurements import Diameters, Findings, Measurements
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, REGION_TITLES
from GliomaGraderLib.reporting.places import place_words
from GliomaGraderLib.reporting.summary import size_words

REACH_TITLES = {
    "deep_nuclei": "Deep nuclei",
    "callosum": "Corpus callosum",
    "ventricle": "Ventricle",
    "across_midline": "Across the midline",
}
_LISTED_SHARE = 0.05  # of the tumour in a lobe; less is within the error of the lobes' borders


def finding_rows(result: Result) -> list[list[str]]:
    """A title and a text for each finding that is known."""
    if (findings := result.findings) is None:
        return []
    return [list(row) for row in _findings(findings, result.regions["whole"]["side"])]


def reach_words(findings: Findings, structure: str) -> str | None:
    if findings["reach"] is None:
        return None
    whole: Mapping[str, Any] = findings["reach"]
    core: Mapping[str, Any] = findings["core_reach"] or {}
    if core.get(structure):
        return "core"
    if core and whole[structure]:
        return "FLAIR abnormality" + ("; core borderline" if core[structure] is None else " only")
    return {True: "yes", False: "no", None: "borderline"}[whole[structure]]


def lesion_rows(result: Result) -> list[list[str]]:
    """A header, then a row for each lesion."""
    lesions = (result.findings["lesions"] if result.findings else None) or []
    rows = [
        [
            f"{number}. {'Enhancing' if lesion['measured_on'] == 'enhancing' else 'FLAIR'}",
            place_words(lesion["side"], lesion["lobes"]).removeprefix("the ")
            if lesion["lobes"]
            else "–",
            f"{lesion['volume_ml']:.1f}",
            _diameters(lesion["diameters"]),
            "yes" if lesion["measurable"] else "no",
        ]
        for number, lesion in enumerate(lesions, 1)
    ]
    return [["Lesion", "Place", "mL", "RANO, mm", "Measurable"], *rows] if rows else []


def shown_regions(result: Result) -> list[str]:
    """Without an enhancing mass, the images mark out no core, wherever one was outlined."""
    findings = result.findings
    has_core = not (findings and findings["lesions"]) or findings["hardly_enhances"] is False
    return [
        name
        for name, region in result.regions.items()
        if region["volume_ml"] is not None and (has_core or name != "core")
    ]


def measurement_rows(result: Result) -> list[list[str]]:
    """A header, then a row for each quantity that is known in some region."""
    columns = [(REGION_TITLES[name], result.regions[name]) for name in shown_regions(result)]
    columns += result.other_regions.items()
    quantities: dict[str, Callable[[Measurements], str]] = {
        "Volume, mL": lambda r: _number(r["volume_ml"], ".1f"),
        "Axial diameters, mm": lambda r: _diameters(r["diameters"]),
        f"ADC mean, {ADC_UNIT_TEXT}": lambda r: _number(r["adc"]["mean"], ".0f"),
        "ADC median": lambda r: _number(r["adc"]["median"], ".0f"),
        "ADC 10th percentile": lambda r: _number(r["adc"]["p10"], ".0f"),
        "ADC / white matter": lambda r: _number(r["adc"]["ratio_to_white_matter"], ".2f"),
        "Relative enhancement": lambda r: _number(r["enhancement"]["relative"], "+.0%"),
        "Two-point slope, 1/s": lambda r: _number(r["enhancement"]["slope_per_s"], ".2g"),
        "Wash-in slope, 1/s": _wash_in_slope,
    }
    rows = [[title, *(text(region) for _, region in columns)] for title, text in quantities.items()]
    known = [row for row in rows if set(row[1:]) - {"–"}]
    return [["", *(title for title, _ in columns)], *known] if known else []


def measurement_notes(result: Result) -> list[str]:
    notes = []
    if "core" in (shown := shown_regions(result)):
        notes.append(
            "The core is the whole tumour without the non-enhancing FLAIR abnormality around it, "
            "which may be oedema or tumour. Solid tumour is the core without necrosis and cyst."
        )
    elif "solid" in shown:
        notes.append(
            "No core is told from the rest of this tumour. Solid tumour is all of it without "
            "necrosis and cyst."
        )
    white = result.provenance["white_matter"]
    if white and white["adc"]:
        notes.append(f"This patient's white matter has an ADC of {white['adc']:.0f}.")
    if result.regions["whole"]["enhancement"]["slope_per_s"] is not None:
        interval = result.provenance["interval_s"]
        notes.append(
            f"The slope is a two-point slope over {interval['value']:g} s ({interval['source']}), "
            "not a kinetic one."
        )
    return notes


def _findings(findings: Findings, side: str | None) -> Iterator[tuple[str, str]]:
    if lobes := findings["lobes"]:
        listed = sorted((n for n in lobes if lobes[n] >= _LISTED_SHARE), key=lambda n: -lobes[n])
        yield "Side", str(side)
        yield "Lobes", ", ".join(f"{name} {lobes[name]:.0%}" for name in listed)
    if size := findings["size"]:
        yield "Whole extent", f"{size_words(size)} (AP × TR × CC)"
    for structure, title in REACH_TITLES.items():
        if words := reach_words(findings, structure):
            yield title, words
    if (share := findings["necrotic_share"]) is not None:
        of = "core" if findings["hardly_enhances"] is False else "tumour"
        yield "Necrosis or cyst", f"{share:.0%} of the {of}"
    if spot := findings["adc_hot_spot"]:
        yield (
            "ADC hot spot",
            f"{spot['mean']:.0f} × {ADC_UNIT_TEXT} ({spot['diameter_mm']:g} mm ROI)",
        )
    if ratio := findings["adc_median_ratio"]:
        yield (
            "ADC / other side",
            f"median {ratio:.2f}, 10th percentile {findings['adc_p10_ratio']:.2f}",
        )
    if (fraction := findings["mismatch_fraction"]) is not None:
        yield "T2-FLAIR mismatch", f"{fraction:.0%} of the tumour"


def _number(value: float | None, form: str) -> str:
    return "–" if value is None else format(value, form)


def _diameters(diameters: Diameters) -> str:
    longest, across = diameters["longest_mm"], diameters["perpendicular_mm"]
    return "–" if longest is None else f"{longest:.0f} × {across:.0f}"


def _wash_in_slope(region: Measurements) -> str:
    wash_in = region["enhancement"]["wash_in"]
    return _number(wash_in["slope_per_s"] if wash_in else None, ".2g")
