"""The default model: a logistic regression on age and on whole and enhancing volume."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from GliomaGraderLib.training.fitting import Fit, Fitted, Recipe, Rows
from GliomaGraderLib.training.recipes.classifiers import scaled

# Whole volume counts only through the enhancing fraction: by itself it differs between
# collections more than between grades, and does not carry from one cohort to another.
TERMS = ("age", "log_enhancing", "enhancing_fraction", "root_enhancing_fraction")
_STRENGTHS = (0.1, 0.3, 1.0, 3.0)
_TITLES = {"age": "Age", "whole_ml": "Whole volume", "enhancing_ml": "Enhancing volume"}


def fit(rows: Rows, terms: Sequence[str] = TERMS, *, equal_priors: bool = True) -> Fitted:
    """The penalty is chosen by cross-validated log loss within these rows."""
    rows = rows.keeping([rows.names.index(term) for term in terms if term in rows.names])

    def regression(strength: float, part: Rows) -> Fitted:
        return scaled(
            LogisticRegression(C=strength, max_iter=1000), part, balanced_already=not equal_priors
        )

    def loss(strength: float) -> float:
        total = 0.0
        weights = rows.balancing_weights if equal_priors else np.ones(len(rows.truth))
        folds = StratifiedKFold(
            min(5, np.bincount(rows.truth).min()), shuffle=True, random_state=rows.seed
        )
        for train, test in folds.split(rows.values, rows.truth):
            part = Rows(rows.names, rows.values[train], rows.truth[train], train)
            predicted = regression(strength, part).estimator.predict_proba(rows.values[test])
            total -= weights[test] @ np.log(
                predicted[np.arange(len(test)), rows.truth[test]] + 1e-9
            )
        return total

    return regression(min(_STRENGTHS, key=loss), rows)


def _comparisons(names: Sequence[str]) -> dict[str, Fit]:
    return {"With whole volume as a term": partial(fit, terms=(*TERMS, "log_whole"))}


RECIPE = Recipe(
    "logistic regression on age and volumes",
    "volumes",
    fit,
    _comparisons,
    lambda name: _TITLES.get(name, ""),
    fallbacks={"without age": ("age",)},
)
