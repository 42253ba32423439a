"""What every recipe is given and gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.models.table import Table, known_columns, matrix, mean_probabilities


@dataclass(frozen=True)
class Rows:
    """Training data: a row for each patient, or for each slice."""

    names: list[str]
    values: Array
    truth: Array
    patient: Array
    seed: int = 0

    @classmethod
    def of(
        cls, tables: Sequence[Table], truth: Array, names: Sequence[str], seed: int = 0
    ) -> "Rows":
        blocks = [matrix(table, names) for table in tables]
        patient = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        return cls(list(names), np.concatenate(blocks), truth[patient], patient, seed)

    def keeping(self, columns: Sequence[int] | Array) -> "Rows":
        names = [self.names[column] for column in columns]
        return Rows(names, self.values[:, columns], self.truth, self.patient, self.seed)

    def taking(self, rows: Array) -> "Rows":
        return Rows(self.names, self.values[rows], self.truth[rows], self.patient[rows], self.seed)

    @property
    def balancing_weights(self) -> Array:
        counts = np.bincount(self.truth)
        return np.asarray(len(self.truth) / len(counts) / counts[self.truth])


@dataclass(frozen=True)
class Fitted:
    inputs: list[str]
    estimator: Any  # has predict_proba, for a float32 matrix, with the classes equally common

    def probabilities(self, table: Table) -> Array:
        return mean_probabilities(self.estimator.predict_proba(matrix(table, self.inputs)))


Fit: TypeAlias = Callable[[Rows], Fitted]


@dataclass(frozen=True)
class Recipe:
    source: str
    feature_set: str
    fit: Fit
    # What the paper compared it with, for a cohort that has these columns.
    comparisons: Callable[[Sequence[str]], Mapping[str, Fit]] = lambda names: {}
    group_of: Callable[[str], str] = lambda name: name
    # Further variants of the model, by the inputs that each does without.
    fallbacks: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def shares_of(truth: Array) -> Array:
    return np.asarray(np.bincount(truth) / len(truth))


def shared_columns(tables: Sequence[Table]) -> list[str]:
    """Those that every patient has: a missing value must not become a feature."""
    shared = set.intersection(*(set(known_columns(table)) for table in tables))
    return [name for name in known_columns(tables[0]) if name in shared]
