"""How a column of a result's row is shown in a table: its title, unit and decimals."""

import re
from dataclasses import dataclass, replace
from typing import Any

from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, REGION_TITLES
from GliomaGraderLib.reporting.tables import REACH_TITLES


@dataclass(frozen=True)
class Column:
    title: str
    unit: str = ""
    form: str = ""  # of a number; by default, in full

    def text(self, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, float):
            return format(value, self.form)
        return "" if value is None else str(value)


_NAMED = {
    "id": Column("Case"),
    "grade": Column("Most probable"),
    "plausible": Column("Not ruled out"),
    "p_idh_mutant": Column("P(IDH-mutant)", form=".3f"),
    "age": Column("Age", "years", ".3g"),
    "main_lobe": Column("Main lobe"),
    "adc_median_ratio": Column("Median ADC / other side", form=".2f"),
    "adc_p10_ratio": Column("10th percentile ADC / other side", form=".2f"),
    "adc_hot_spot": Column("ADC hot spot", ADC_UNIT_TEXT, ".0f"),
    "mismatch_fraction": Column("T2-FLAIR mismatch", form=".2f"),
    "necrotic_share": Column("Necrotic or cystic share", form=".2f"),
    "rano_measurable": Column("Measurable by RANO"),
    "why_doubtful": Column("Why doubtful"),
    "doubt": Column("Doubt", form=".2f"),
    **{name: Column(title) for name, title in REACH_TITLES.items()},
    **{
        f"{axis}_mm": Column(f"{axis.capitalize()} extent", "mm", ".0f")
        for axis in ("anteroposterior", "transverse", "craniocaudal")
    },
    **{
        name: Column(name.capitalize())
        for name in (
            "status",
            "reason",
            "conclusion",
            "side",
            "lesions",
            "summary",
            "reviewed",
            "model",
            "warnings",
            "study",
        )
    },
}
_OF_A_REGION = {
    "ml": Column("volume", "mL", ".2f"),
    "longest_mm": Column("longest diameter", "mm", ".1f"),
    "perpendicular_mm": Column("perpendicular diameter", "mm", ".1f"),
    "adc_mean": Column("mean ADC", ADC_UNIT_TEXT, ".0f"),
    "adc_median": Column("median ADC", ADC_UNIT_TEXT, ".0f"),
    "adc_p10": Column("10th percentile ADC", ADC_UNIT_TEXT, ".0f"),
    "adc_ratio": Column("ADC / white matter", form=".2f"),
    "enhancement": Column("relative enhancement", form=".3f"),
    "slope_per_s": Column("two-point slope", "1/s", ".3g"),
    "wash_in_per_s": Column("wash-in slope", "1/s", ".3g"),
}
_REGIONAL = re.compile(
    f"(?:({'|'.join(REGION_TITLES)})|segment (.*))_({'|'.join(_OF_A_REGION)})", re.DOTALL
)


def column_named(name: str) -> Column:
    """Any other column, such as a feature or one of the user's, is shown as it is."""
    if name in _NAMED:
        return _NAMED[name]
    if regional := _REGIONAL.fullmatch(name):
        region, segment, quantity = regional.groups()
        column = _OF_A_REGION[quantity]
        return replace(column, title=f"{REGION_TITLES.get(region, segment)}: {column.title}")
    if name.startswith("p_"):
        return Column(f"P({name.removeprefix('p_').replace('_', ' ')})", form=".3f")
    return Column(name)
