"""A result as one flat row, for CSV files and Slicer's tables."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from GliomaGraderLib.core.measurements import Findings, Reach, Size
from GliomaGraderLib.core.result import Grade, Idh, Result
from GliomaGraderLib.reporting.tables import reach_words
from GliomaGraderLib.reporting.wording import is_grade

_PLAIN_FINDINGS = (
    "main_lobe",
    "adc_median_ratio",
    "adc_p10_ratio",
    "mismatch_fraction",
    "necrotic_share",
)


@cache
def probability_column(label: str) -> str:
    return f"p_grade_{label}" if label.isdecimal() or is_grade(label) else f"p_{label}"


def prediction_columns(classes: Sequence[str]) -> list[str]:
    return ["grade", *map(probability_column, classes), "p_idh_mutant"]


def prediction_row(grade: Grade | None, idh: Idh | None) -> dict[str, Any]:
    if grade is None:
        return {"grade": None}
    return {
        "grade": grade["predicted"],
        **{probability_column(label): p for label, p in grade["probabilities"].items()},
        "p_idh_mutant": idh and idh["mutant_probability"],
        "plausible": " or ".join(map(str, grade["plausible"])),
        "conclusion": grade.get("conclusion"),
    }


def result_row(result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {"id": result.id, "status": result.status, "reason": result.reason}
    row |= prediction_row(result.grade, result.idh)
    whole = result.regions["whole"]
    row |= {
        "age": result.provenance["age_years"]["value"],
        "side": whole["side"],
        "lesions": whole["lesions"],
    }
    row |= _finding_cells(result.findings)
    others = {f"segment {name}": region for name, region in result.other_regions.items()}
    for name, region in (result.regions | others).items():
        adc = region["adc"]
        enhancement = region["enhancement"]
        row |= {
            f"{name}_ml": region["volume_ml"],
            f"{name}_longest_mm": region["diameters"]["longest_mm"],
            f"{name}_perpendicular_mm": region["diameters"]["perpendicular_mm"],
            f"{name}_adc_mean": adc["mean"],
            f"{name}_adc_median": adc["median"],
            f"{name}_adc_p10": adc["p10"],
            f"{name}_adc_ratio": adc["ratio_to_white_matter"],
            f"{name}_enhancement": enhancement["relative"],
            f"{name}_slope_per_s": enhancement["slope_per_s"],
        }
        if enhancement["wash_in"]:
            row[f"{name}_wash_in_per_s"] = enhancement["wash_in"]["slope_per_s"]
    return row | {
        "reviewed": result.provenance.get("reviewed", False),
        "model": result.provenance["model"]["name"],
        "warnings": " ".join(result.warnings),
    }


def _finding_cells(findings: Findings | None) -> dict[str, Any]:
    found: Mapping[str, Any] = findings or {}
    main = (found.get("lesions") or [{}])[0]
    return {
        **{name: found.get(name) for name in _PLAIN_FINDINGS},
        "adc_hot_spot": (found.get("adc_hot_spot") or {}).get("mean"),
        **{name: (found.get("size") or {}).get(name) for name in Size.__annotations__},
        **{name: findings and reach_words(findings, name) for name in Reach.__annotations__},
        "rano_measurable": main.get("measurable"),
        "summary": found.get("summary"),
    }
