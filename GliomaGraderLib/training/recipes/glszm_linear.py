"""Three zone features, in linear regressions averaged over class-balanced subsets."""

import itertools
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.stats import kruskal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.training.fitting import Fit, Fitted, Recipe, Rows
from GliomaGraderLib.training.recipes.classifiers import varying

_SUBSETS = 100
_FEWEST_IN_SUBSET = 10  # of each class; a smaller class is drawn with replacement
_RANKED = 5
_REDUCED = 3
_EXTREME = 10


def _ranked(values: Array, subsets: Array) -> list[int]:
    """For each place in turn, the feature that most often takes it by the rank-sum test."""
    by_class = [values[subsets[:, number]] for number in range(subsets.shape[1])]
    places = np.argsort(-np.nan_to_num(kruskal(*by_class, axis=1).statistic), axis=1, kind="stable")
    chosen: list[int] = []
    for place in places.T[:_RANKED]:
        votes = np.bincount(place, minlength=values.shape[1])
        votes[chosen] = -1
        chosen.append(int(votes.argmax()))
    return chosen


def _averaged_regression(values: Array, target: Array, subsets: Array) -> Array:
    """The coefficients, with the intercept last."""
    design = np.c_[values, np.ones(len(values))]
    drawn = subsets.reshape(len(subsets), -1)
    return np.asarray((np.linalg.pinv(design[drawn]) @ target[drawn][..., None]).mean(axis=0)[:, 0])


def _fit(rows: Rows, size: int = _REDUCED) -> Fitted:
    rows = varying(rows)
    rng = np.random.default_rng(rows.seed)
    counts = np.bincount(rows.truth)
    groups = [np.flatnonzero(rows.truth == number) for number in range(len(counts))]
    each = max(counts.min(), _FEWEST_IN_SUBSET)
    subsets = np.array(
        [[rng.choice(g, each, replace=len(g) < each) for g in groups] for _ in range(_SUBSETS)]
    )
    # More than two classes are spread evenly between the paper's two targets.
    target = np.linspace(-_EXTREME, _EXTREME, len(counts))[rows.truth]
    values = StandardScaler().fit_transform(rows.values.astype(float))

    def error(columns: tuple[int, ...]) -> float:
        *slopes, intercept = _averaged_regression(values[:, columns], target, subsets)
        score = (values[:, columns] @ slopes + intercept).clip(-_EXTREME, _EXTREME)
        return float(np.abs(score - target) @ rows.balancing_weights)

    ranked = _ranked(values, subsets)
    columns = list(min(itertools.combinations(ranked, min(size, len(ranked))), key=error))
    slopes = _averaged_regression(values[:, columns], target, subsets)[:-1]
    # The paper gives a score; a logistic curve on it gives probabilities, and stays linear.
    logistic = LogisticRegression().fit(
        (values[:, columns] @ slopes)[:, None], rows.truth, rows.balancing_weights
    )
    logistic.coef_ = logistic.coef_ * slopes
    logistic.n_features_in_ = len(columns)
    rows = rows.keeping(columns)
    return Fitted(
        rows.names, Pipeline([("scale", StandardScaler().fit(rows.values)), ("classify", logistic)])
    )


def _comparisons(names: Sequence[str]) -> dict[str, Fit]:
    return {f"{size} of the five best features": partial(_fit, size=size) for size in (1, 2, 5)}


RECIPE = Recipe(
    "Suárez-García et al. 2020, A simple model for glioma grading based on texture analysis "
    "applied to conventional brain MRI",
    "glszm",
    _fit,
    _comparisons,
    lambda name: f"{SERIES_TITLES[name.split('_')[0]]} zone sizes",
)
