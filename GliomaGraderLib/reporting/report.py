"""One patient's report."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from GliomaGraderLib.core.result import Grade, Result
from GliomaGraderLib.reporting import comparison, curves, tables, wording
from GliomaGraderLib.reporting.charts import line_chart
from GliomaGraderLib.reporting.display import Display
from GliomaGraderLib.reporting.pages import render
from GliomaGraderLib.reporting.pictures import Picture, jpeg
from GliomaGraderLib.reporting.viewer import viewer_data


@dataclass(frozen=True)
class _Bar:
    title: str
    probability: float
    text: str
    plausible: bool


def report(result: Result, display: Display, pictures: Sequence[Picture]) -> str:
    return render(
        "reporting/templates/report.html",
        title=result.id,
        headline=wording.headline(result),
        bars=_bars(result.grade) if result.grade else [],
        verdict=wording.verdict_lines(result),
        basis=wording.basis_lines(result),
        warnings=result.warnings,
        summary=result.findings and result.findings["summary"],
        display=display,
        viewer=viewer_data(display),
        pictures=[(each, base64.b64encode(jpeg(each.image)).decode()) for each in pictures],
        findings=tables.finding_rows(result),
        lesions=tables.lesion_rows(result),
        measurements=tables.measurement_rows(result),
        measurement_notes=tables.measurement_notes(result),
        adc_charts=comparison.adc_charts(result),
        published=comparison.published_lines(result),
        mismatch_lines=comparison.mismatch_lines(result),
        drivers=wording.driver_lines(result.grade) if result.grade else [],
        tissue_chart=line_chart(curves.tissue_curves(result), *curves.TISSUE_AXES),
        histogram=line_chart(curves.adc_histograms(result), *curves.ADC_AXES),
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
