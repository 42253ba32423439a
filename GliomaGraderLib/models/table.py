"""A patient's inputs to a model, as named columns."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.volume_terms import derived_columns

Table: TypeAlias = Mapping[str, Array]  # one row for a patient, or one for each slice


def matrix(table: Table, names: Sequence[str]) -> Array:
    columns = derived_columns(table)
    return np.stack([columns[name] for name in names], axis=1).astype(np.float32)


def known_columns(table: Table) -> list[str]:
    """Those without a missing value, derived ones included."""
    return [name for name, values in derived_columns(table).items() if np.isfinite(values).all()]


def mean_probabilities(of_rows: Array) -> Array:
    """A patient's probabilities, from those of each of the table's rows."""
    mean = of_rows.mean(axis=0, dtype=float)
    return np.asarray(mean / mean.sum())
