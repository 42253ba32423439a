"""The default model: a logistic regression on age and on whole and enhancing volume."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.training.fitting import Fit, Fitted, Recipe, Rows

# Whole volume counts only through the enhancing fraction: by itself it differs between
# collections more than between grades, and does not carry from one cohort to another.
TERMS = ("age", "log_enhancing", "enhancing_fraction", "root_enhancing_fraction", "age_if_quiet")
_STRENGTHS = (0.1, 0.3, 1.0, 3.0)
_TITLES = {
    "age": "Age",
    "whole_ml": "Whole volume",
    "enhancing_ml": "Enhancing volume",
    "adc_median_ratio": "ADC",
    "adc_p10_ratio": "ADC",
}


def regression(
    rows: Rows, terms: Sequence[str], weights: Array, strengths: Sequence[float]
) -> Fitted:
    """At the shares that the weights give. The penalty is chosen by log loss within the rows."""
    rows = rows.keeping([rows.names.index(term) for term in terms if term in rows.names])
    folds = StratifiedKFold(
        min(5, np.bincount(rows.truth).min()), shuffle=True, random_state=rows.seed
    )

    def fitted(strength: float, part: Array) -> Pipeline:
        steps = [("scale", StandardScaler()), ("classify", LogisticRegression(C=strength))]
        return Pipeline(steps).fit(
            rows.values[part], rows.truth[part], classify__sample_weight=weights[part]
        )

    def loss(strength: float) -> float:
        total = 0.0
        for train, test in folds.split(rows.values, rows.truth):
            predicted = fitted(strength, train).predict_proba(rows.values[test])
            of_truth = predicted[np.arange(len(test)), rows.truth[test]]
            total -= weights[test] @ np.log(of_truth + 1e-9)
        return total

    strength = min(strengths, key=loss) if len(strengths) > 1 else strengths[0]
    return Fitted(rows.names, fitted(strength, np.arange(len(rows.truth))))


def fit(
    rows: Rows,
    terms: Sequence[str] = TERMS,
    weights: Array | None = None,
    strengths: Sequence[float] = _STRENGTHS,
) -> Fitted:
    """Fitted at the real shares, which are then taken out: the model's card puts them back."""
    weights = np.ones(len(rows.truth)) if weights is None else weights
    fitted = regression(rows, terms, weights, strengths)
    log_shares = np.log(np.bincount(rows.truth, weights))
    # With two classes there is one intercept, for the log odds of the second.
    offsets = np.diff(log_shares) if len(log_shares) == 2 else log_shares
    fitted.estimator["classify"].intercept_ -= offsets
    return fitted


def _comparisons(names: Sequence[str]) -> dict[str, Fit]:
    return {"With whole volume as a term": partial(fit, terms=(*TERMS, "log_whole"))}


RECIPE = Recipe(
    "logistic regression on age and volumes",
    "volumes",
    fit,
    _comparisons,
    lambda name: _TITLES.get(name, ""),
    fallbacks={"without age": ("age", "age_if_quiet")},
)
