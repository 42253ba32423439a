"""A patient's inputs to a model, as named columns."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.volume_terms import derived_columns

Table: TypeAlias = Mapping[str, Array]  # one row for a patient, or one for each slice
IS_GRADE_4 = "is_grade_4"  # an input of IDH graphs, which are run once with 0 and once with 1


def matrix(table: Table, names: Sequence[str]) -> Array:
    columns = derived_columns(table)
    return np.stack([columns[name] for name in names], axis=1).astype(np.float32)


def known_columns(table: Table) -> list[str]:
    """Those without a missing value, derived ones included."""
    return [name for name, values in derived_columns(table).items() if np.isfinite(values).all()]


def mean_probabilities(of_rows: Array) -> Array:
    """A patient's probabilities, from those of each of the table's rows."""
    mean = of_rows.mean(axis=-2, dtype=float)
    return np.asarray(mean / mean.sum(axis=-1, keepdims=True))


def at_shares(probabilities: Array, shares: ArrayLike) -> Array:
    """By Bayes' rule, from a graph's probabilities, which take the classes as equally common."""
    weighted = probabilities * np.asarray(shares)
    return np.asarray(weighted / weighted.sum(axis=-1, keepdims=True))
