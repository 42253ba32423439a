"""GG-CAD: Gini selection by a random forest, then a multi-layer perceptron."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.gg_cad import block_of, is_texture
from GliomaGraderLib.training.fitting import Fit, Fitted, Recipe, Rows
from GliomaGraderLib.training.recipes.classifiers import scaled, svm, varying, weighted

_THRESHOLD = 0.001  # of Gini importance, as in the paper
_LAYERS = (200, 100, 50)
# Strong, because the network has far more weights than a cohort has patients.
_WEIGHT_DECAY = 1.0
_MOST_ITERATIONS = 500  # the paper's limit


def _forest(rows: Rows) -> Fitted:
    return weighted(RandomForestClassifier(200, max_features=0.3, random_state=rows.seed), rows)


def _selected(rows: Rows, threshold: float = _THRESHOLD) -> tuple[Rows, Array]:
    rows = varying(rows)
    importance = _forest(rows).estimator.feature_importances_
    kept = np.flatnonzero(importance > min(threshold, importance.max() / 2))
    return rows.keeping(kept), importance[kept]


def _perceptron(
    rows: Rows, layers: tuple[int, ...] = _LAYERS, importance: Array | None = None
) -> Fitted:
    scaler = StandardScaler().fit(rows.values)
    if importance is not None:
        # Not in the paper. Without it, a hundred weak HOG inputs drown the few strong ones.
        scaler.scale_ /= np.sqrt(importance / importance.max())
    network = MLPClassifier(
        layers,
        solver="lbfgs",
        alpha=_WEIGHT_DECAY,
        max_iter=_MOST_ITERATIONS,
        random_state=rows.seed,
    )
    # In single precision the solver's line search stalls.
    network.fit(
        scaler.transform(rows.values.astype(float)),
        rows.truth,
        sample_weight=rows.balancing_weights,
    )
    return Fitted(rows.names, Pipeline([("scale", scaler), ("classify", network)]))


def _fit(rows: Rows, threshold: float = _THRESHOLD) -> Fitted:
    rows, importance = _selected(rows, threshold)
    return _perceptron(rows, importance=importance)


def _block_alone(block: str, rows: Rows) -> Fitted:
    columns = [n for n, name in enumerate(rows.names) if block_of(name) == block]
    layers = (25, 10) if is_texture(rows.names[columns[0]]) else (50, 25)
    return _perceptron(varying(rows.keeping(columns)), layers)


def _comparisons(names: Sequence[str]) -> dict[str, Fit]:
    return {
        "Random forest": lambda rows: _forest(_selected(rows)[0]),
        "Linear SVM": lambda rows: scaled(svm("linear"), _selected(rows)[0]),
        "Inputs not weighted, as in the paper": lambda rows: _perceptron(_selected(rows)[0]),
        "All features": lambda rows: _perceptron(varying(rows)),
        **{f"Gini threshold {t:g}": partial(_fit, threshold=t) for t in (0.0015, 0.002)},
        **{
            f"{block} alone": partial(_block_alone, block)
            for block in dict.fromkeys(map(block_of, names))
        },
    }


RECIPE = Recipe(
    "Alksas et al. 2022, A Novel System for Precise Grading of Glioma",
    "gg-cad",
    _fit,
    _comparisons,
    block_of,
)
