"""One patient's report."""

import base64
from html import escape

from PIL import Image

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, COLOURS, ROLE_TITLES
from GliomaGraderLib.reporting import charts, wording
from GliomaGraderLib.reporting.curves import adc_histograms, wash_in_curves
from GliomaGraderLib.reporting.page import page, section
from GliomaGraderLib.reporting.pictures import jpeg

_SMALL = 'class="small"'


def report(result: Result, pictures: dict[str, Image.Image]) -> str:
    model = result.provenance["model"]
    drivers = wording.html_list(wording.driver_lines(result.grade)) if result.grade else ""
    version = f"{model['name']}, version {model['version']} ({model['sha256'][:12]})."
    inputs = section("Inputs", wording.html_list(wording.input_lines(result)))
    return page(
        result.id,
        f'<p class="verdict">{escape(wording.headline(result))}</p>',
        _verdict(result),
        wording.html_list(result.warnings, 'class="warnings"'),
        section("Key slices", _slices(pictures)),
        section(
            "Measurements",
            wording.html_table(wording.measurement_rows(result)),
            wording.html_paragraphs(wording.measurement_notes(result), _SMALL),
        ),
        section("What the grade rests on", drivers),
        section("Tissues by slice", _tissues(result)),
        f'<div class="pair">{_charts(result)}{inputs}</div>',
        section(
            "The model and its limits",
            wording.html_paragraphs([version]),
            wording.html_list(model["caveats"] or ()),
        ),
    )


def _verdict(result: Result) -> str:
    lines = wording.html_paragraphs(wording.verdict_lines(result))
    if result.grade is None:
        return lines
    plausible = set(map(str, result.grade["plausible"]))
    bars = {
        wording.class_title(label): (p, wording.percent(p), label in plausible)
        for label, p in result.grade["probabilities"].items()
    }
    return f'<div class="pair">{charts.probability_bars(bars)}<div>{lines}</div></div>'


def _slices(pictures: dict[str, Image.Image]) -> str:
    figures = key = ""
    for title, picture in pictures.items():
        source = f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture)).decode()}"
        figures += (
            f'<figure><img alt="{title}" src="{source}"><figcaption>{title}</figcaption></figure>'
        )
    for role, colour in COLOURS.items():
        shares = " ".join(f"{share:.0%}" for share in colour)
        key += f'<span class="key" style="background:rgb({shares})"></span>{ROLE_TITLES[role]}'
    sides = "R and L are the patient's right and left."
    return f'<div class="slices">{figures}</div><p {_SMALL}>{key}. {sides}</p>'


def _charts(result: Result) -> str:
    histograms, curves = adc_histograms(result), wash_in_curves(result)
    adc = (
        charts.line_chart(histograms, f"ADC, {ADC_UNIT_TEXT}", "% of the region")
        if histograms
        else ""
    )
    wash_in = charts.line_chart(curves, "Time, s", "Relative enhancement") if curves else ""
    return section("ADC histogram", adc) + section("Dynamic contrast", wash_in)


def _tissues(result: Result) -> str:
    if not result.tissues:
        return ""
    heights = [row["height_mm"] - result.tissues[0]["height_mm"] for row in result.tissues]
    names = [name for name in result.tissues[0] if name != "height_mm"]
    curves = {name[2:]: (heights, [row[name] for row in result.tissues]) for name in names}
    chart = charts.line_chart(curves, "Above the lowest slice, mm", "Probability")
    return f'<div class="pair">{chart}</div>'
