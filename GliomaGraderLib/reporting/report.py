"""One patient's report."""

import base64
from dataclasses import dataclass

from GliomaGraderLib.core.result import Grade, Result
from GliomaGraderLib.core.vocabulary import COLOURS, ROLE_TITLES
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.reporting import curves, wording
from GliomaGraderLib.reporting.charts import line_chart
from GliomaGraderLib.reporting.pages import render
from GliomaGraderLib.reporting.pictures import jpeg, key_pictures


@dataclass(frozen=True)
class _Bar:
    title: str
    probability: float
    text: str
    plausible: bool


def report(result: Result, aligned: AlignedStudy, case: Case | None) -> str:
    pictures = key_pictures(aligned, case, result.disputed_centre_mm)
    return render(
        "reporting/templates/report.html",
        title=result.id,
        headline=wording.headline(result),
        bars=_bars(result.grade) if result.grade else [],
        verdict=wording.verdict_lines(result),
        warnings=result.warnings,
        pictures={title: base64.b64encode(jpeg(each)).decode() for title, each in pictures.items()},
        legend={ROLE_TITLES[role]: colour for role, colour in COLOURS.items()},
        measurements=wording.measurement_rows(result),
        measurement_notes=wording.measurement_notes(result),
        drivers=wording.driver_lines(result.grade) if result.grade else [],
        tissue_chart=line_chart(curves.tissue_curves(result), *curves.TISSUE_AXES),
        adc_chart=line_chart(curves.adc_histograms(result), *curves.ADC_AXES),
        wash_in_chart=line_chart(curves.wash_in_curves(result), *curves.WASH_IN_AXES),
        inputs=wording.input_lines(result),
        model=result.provenance["model"],
    )


def _bars(grade: Grade) -> list[_Bar]:
    plausible = set(map(str, grade["plausible"]))
    return [
        _Bar(
            wording.class_title(label),
            probability,
            wording.percent(probability),
            label in plausible,
        )
        for label, probability in grade["probabilities"].items()
    ]
