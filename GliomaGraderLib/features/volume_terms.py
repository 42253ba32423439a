"""The terms that a regression derives from age and from whole and enhancing volume."""

from collections.abc import Iterable, Mapping

import numpy as np

from GliomaGraderLib.core.geometry import Array

# Each term, and the measurements that it is made of.
_SOURCES = {
    "log_whole": ("whole_ml",),
    "log_enhancing": ("enhancing_ml",),
    "enhancing_fraction": ("whole_ml", "enhancing_ml"),
    "root_enhancing_fraction": ("whole_ml", "enhancing_ml"),
    "age_if_quiet": ("age", "enhancing_ml"),
}
# Added before the logarithm, so that a few stray voxels do not count as enhancement.
ENHANCING_FLOOR_ML = 0.3
_MIDDLE_AGE_YEARS = 50
_FORMS = {
    "age": "{:.0f} years",
    "whole_ml": "{:.1f} mL",
    "enhancing_ml": "{:.1f} mL",
    "adc_median_ratio": "{:.2f} times the other side",
}


def derived_columns(table: Mapping[str, Array]) -> Mapping[str, Array]:
    """With each term whose measurements the table has."""
    if "whole_ml" not in table:
        return table
    whole_ml = np.maximum(table["whole_ml"], 1e-6)
    terms = {"log_whole": np.log(whole_ml)}
    if "enhancing_ml" in table:
        enhancing_ml = table["enhancing_ml"]
        terms["log_enhancing"] = np.log(enhancing_ml + ENHANCING_FLOOR_ML)
        terms["enhancing_fraction"] = np.minimum(enhancing_ml / whole_ml, 1)
        terms["root_enhancing_fraction"] = np.sqrt(terms["enhancing_fraction"])
        if "age" in table:
            # Fades as enhancement passes a millilitre: without it, age may count differently.
            terms["age_if_quiet"] = (table["age"] - _MIDDLE_AGE_YEARS) / (1 + enhancing_ml)
    return {**table, **terms}


def measured_inputs(inputs: Iterable[str]) -> list[str]:
    """A model's inputs as a table holds them: the measurements in place of the terms."""
    return list(dict.fromkeys(each for name in inputs for each in _SOURCES.get(name, (name,))))


def describe(name: str, value: float, typical: float) -> str | None:
    if name not in _FORMS:
        return None
    number, _, _ = _FORMS[name].partition(" ")
    return f"{_FORMS[name].format(value)}; midway between the grades, {number.format(typical)}"
