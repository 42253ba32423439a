"""Classifiers that several recipes use. Each takes the classes as equally common."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from GliomaGraderLib.training.fitting import Fitted, Rows


def weighted(estimator: Any, rows: Rows) -> Fitted:
    return Fitted(
        rows.names, estimator.fit(rows.values, rows.truth, sample_weight=rows.balancing_weights)
    )


def scaled(estimator: Any, rows: Rows, *, balanced_already: bool = False) -> Fitted:
    pipeline = Pipeline([("scale", StandardScaler()), ("classify", estimator)])
    weights = {} if balanced_already else {"classify__sample_weight": rows.balancing_weights}
    return Fitted(rows.names, pipeline.fit(rows.values, rows.truth, **weights))


def svm(kernel: str) -> Any:
    return CalibratedClassifierCV(SVC(kernel=kernel), cv=2, ensemble=False)


def varying(rows: Rows) -> Rows:
    """Without columns that are constant to within the precision of a model file."""
    spread = rows.values.std(axis=0, dtype=float)
    return rows.keeping(np.flatnonzero(spread > 1e-3 * np.abs(rows.values).mean(axis=0)))
