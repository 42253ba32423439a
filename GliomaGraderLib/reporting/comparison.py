"""This patient beside graded patients, whose figures `tools/comparison_figures.py` computes."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.reporting.charts import Chart, box_chart

FIGURES = Path(__file__).with_name("comparison.json")
RATIO_TITLES = {"adc_median_ratio": "Median ADC", "adc_p10_ratio": "10th percentile ADC"}
USUAL_TOP_B_VALUE = (700, 1500)  # ADC falls as b rises, and reference values are for 1000
# Thust et al. 2018: whole-tumour means, below which a non-enhancing glioma was IDH-wildtype.
_WILDTYPE_BELOW_ADC = 1201
_WILDTYPE_BELOW_RATIO = 1.65
_CYST_MIMICS_FROM = 0.1  # of the tumour


def adc_charts(result: Result) -> list[Chart]:
    findings: Any = result.findings or {}
    return [
        box_chart(_figures()["adc"][name], findings[name], f"{title} / opposite hemisphere")
        for name, title in RATIO_TITLES.items()
        if findings.get(name)
    ]


def adc_lines(result: Result) -> list[str]:
    """For the panel, which has no room for the charts."""
    if not result.findings or not (ratio := result.findings["adc_p10_ratio"]):
        return []
    groups = _figures()["adc"]["adc_p10_ratio"]
    middles = ", ".join(
        f"{title} {group['percentiles'][1]:.2f}–{group['percentiles'][3]:.2f}"
        for title, group in groups.items()
    )
    compared = (
        f"The 10th percentile is {ratio:.2f} times the opposite hemisphere. Among "
        f"{_figures()['adc_patients']} UCSF patients, the middle half of each group had: {middles}."
    )
    return [compared, *published_lines(result)]


def mismatch_lines(result: Result) -> list[str]:
    findings = result.findings
    if not findings or (fraction := findings["mismatch_fraction"]) is None:
        return []
    band = next(each for each in _figures()["mismatch"] if fraction <= each["up_to"])
    lines = [
        f"Of {band['patients']} UTSW patients with hardly any enhancement and a mismatch of "
        f"{band['title']}, {band['idh_mutant']} were IDH-mutant; {band['codeleted']} of the "
        f"{band['tested_for_codeletion']} who were tested had a 1p/19q codeletion. Mismatch speaks "
        "to the tumour's type, not to its grade, and its absence says little."
    ]
    if (findings["necrotic_share"] or 0) >= _CYST_MIMICS_FROM:
        lines.append("This tumour holds cyst, which counts as mismatch but is not the sign.")
    return lines


def published_lines(result: Result) -> list[str]:
    """A threshold is quoted only for the tumours and the b-values that it was found with."""
    adc = result.regions["whole"]["adc"]
    if not adc["ratio_to_white_matter"]:
        return []
    b_values = result.provenance["series"]["adc"]["b_values"]["value"]
    usual = not b_values or USUAL_TOP_B_VALUE[0] <= max(b_values) <= USUAL_TOP_B_VALUE[1]
    enhances = result.regions["enhancing"]["volume_ml"] != 0 or result.disputed_centre_mm
    if enhances or not usual:
        return []
    return [
        f"In 44 non-enhancing gliomas, a whole-tumour mean below {_WILDTYPE_BELOW_ADC}, or below "
        f"{_WILDTYPE_BELOW_RATIO} times white matter, favoured IDH-wildtype (Thust et al. 2018, "
        f"PubMed 29572636). Here they are {adc['mean']:.0f} and {adc['ratio_to_white_matter']:.2f}."
    ]


@cache
def _figures() -> dict[str, Any]:
    return dict(json.loads(FIGURES.read_text(encoding="utf-8")))
