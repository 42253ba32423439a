"""The grid search of Vijithananda et al. 2023 over 198 settings of a random forest.

A smaller forest is the first trees of a larger one, and a limit on depth or on splitting only stops
a row sooner on its way through a tree. So one full forest shows how 99 settings would have done.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.training.fitting import Rows

# Each has the simpler forest first, which wins a tie.
GRID: dict[str, tuple[Any, ...]] = {
    "bootstrap": (True, False),
    "n_estimators": (100, 500, 900),
    "min_samples_split": (10, 5, 2),
    "max_depth": tuple(range(10, 111, 10)),
}


@dataclass(frozen=True)
class Trial:
    training: Rows
    unseen: Rows
    weights: Array  # of the unseen rows


def best_settings(trials: Sequence[Trial]) -> dict[str, Any]:
    """The keywords of the forest that gets the most weight of unseen rows right."""
    right = np.array([sum(_right(each, drawn) for each in trials) for drawn in GRID["bootstrap"]])
    best = np.unravel_index(right.round(6).argmax(), right.shape)
    return {name: values[n] for (name, values), n in zip(GRID.items(), best, strict=True)}


def stopped_probabilities(tree: Any, values: Array) -> Array:
    """For each limit on splitting, each on depth, and each row, the tree's probabilities."""
    paths = tree.decision_path(values)  # a row's nodes, from the root to its leaf
    roots, lengths = paths.indptr[:-1], np.diff(paths.indptr)
    splits = np.array(GRID["min_samples_split"])[:, None]
    may_split = tree.n_node_samples[paths.indices] >= splits
    steps = np.minimum(np.add.reduceat(may_split, roots, axis=1, dtype=int), lengths - 1)
    steps = np.minimum(steps[:, None], np.array(GRID["max_depth"])[:, None])
    return np.asarray(tree.value[paths.indices[roots + steps], 0])


def _right(trial: Trial, bootstrap: bool) -> Array:
    """By the number of trees, the limit on splitting and that on depth."""
    training = trial.training
    forest = RandomForestClassifier(
        max(GRID["n_estimators"]), bootstrap=bootstrap, random_state=training.seed
    ).fit(training.values, training.truth)
    votes = np.zeros(())
    right = []
    for count, tree in enumerate(forest.estimators_, 1):
        votes = votes + stopped_probabilities(tree.tree_, trial.unseen.values)
        if count in GRID["n_estimators"]:
            chosen = forest.classes_[votes.argmax(axis=-1)]
            right.append((chosen == trial.unseen.truth) @ trial.weights)
    return np.array(right)
