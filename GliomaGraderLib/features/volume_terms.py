"""The terms that a regression derives from whole and enhancing volume."""

from collections.abc import Mapping

import numpy as np

from GliomaGraderLib.core.geometry import Array

VOLUME_TERMS = ("log_whole", "log_enhancing", "enhancing_fraction", "root_enhancing_fraction")
# Added before the logarithm, so that a few stray voxels do not count as enhancement.
ENHANCING_FLOOR_ML = 0.3
_UNITS = {"age": "years", "whole_ml": "mL", "enhancing_ml": "mL"}


def derived_columns(table: Mapping[str, Array]) -> Mapping[str, Array]:
    if not {"whole_ml", "enhancing_ml"} <= set(table):
        return table
    whole_ml = np.maximum(table["whole_ml"], 1e-6)
    enhancing_ml = table["enhancing_ml"]
    fraction = np.minimum(enhancing_ml / whole_ml, 1)
    terms = (
        np.log(whole_ml),
        np.log(enhancing_ml + ENHANCING_FLOOR_ML),
        fraction,
        np.sqrt(fraction),
    )
    return {**table, **dict(zip(VOLUME_TERMS, terms, strict=True))}


def describe(name: str, value: float, typical: float) -> str | None:
    if name not in _UNITS:
        return None
    digits = 0 if name == "age" else 1
    return f"{value:.{digits}f} {_UNITS[name]}, against a typical {typical:.{digits}f}"
