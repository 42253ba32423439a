"""ADC texture per slice: ANOVA selection, SMOTE, and a tuned random forest."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from GliomaGraderLib.training.fitting import Fit, Fitted, Recipe, Rows
from GliomaGraderLib.training.recipes.classifiers import scaled, svm, varying
from GliomaGraderLib.training.recipes.forest_search import Trial, best_settings

_DROPPED = 3
_INNER_FOLDS = 3


def _strongest(rows: Rows) -> Rows:
    rows = varying(rows)
    strength = np.nan_to_num(f_classif(rows.values.astype(float), rows.truth)[0])
    return rows.keeping(np.sort(np.argsort(strength)[min(_DROPPED, len(strength) - 1) :]))


def _oversampled(rows: Rows) -> Rows:
    counts = np.unique(rows.truth, return_counts=True)[1]
    if (fewest := counts.min()) < 2 or len(counts) < 2:
        return rows  # nothing to interpolate between
    scaler = StandardScaler().fit(rows.values)
    smote = SMOTE(k_neighbors=min(5, fewest - 1), random_state=rows.seed)
    values, truth = smote.fit_resample(scaler.transform(rows.values), rows.truth)
    return Rows(
        rows.names, scaler.inverse_transform(values), truth, np.arange(len(truth)), rows.seed
    )


def _fit(rows: Rows) -> Fitted:
    rows = _strongest(rows)
    folds = StratifiedGroupKFold(_INNER_FOLDS).split(rows.values, rows.truth, rows.patient)
    trials = [
        Trial(_oversampled(rows.taking(train)), rows.taking(test), rows.balancing_weights[test])
        for train, test in folds
    ]
    forest = RandomForestClassifier(**best_settings(trials), random_state=rows.seed)
    even = _oversampled(rows)
    return Fitted(rows.names, forest.fit(even.values, even.truth))


def _other(estimator: Any, rows: Rows) -> Fitted:
    return scaled(clone(estimator), _oversampled(_strongest(rows)), balanced_already=True)


def _comparisons(names: Sequence[str]) -> dict[str, Fit]:
    others = {
        "Logistic regression": LogisticRegression(max_iter=1000),
        "Linear discriminant": LinearDiscriminantAnalysis(),
        "Decision tree": DecisionTreeClassifier(random_state=0),
        "Naive Bayes": GaussianNB(),
        "SVM": svm("rbf"),
        "Nearest neighbours": KNeighborsClassifier(),
        "Untuned random forest": RandomForestClassifier(random_state=0),
    }
    return {title: partial(_other, estimator) for title, estimator in others.items()}


RECIPE = Recipe(
    "Vijithananda et al. 2023, Texture feature analysis of MRI-ADC images to differentiate glioma "
    "grades using machine learning techniques",
    "adc-slices",
    _fit,
    _comparisons,
    lambda name: {"age": "Age", "sex": "Sex"}.get(
        name, "ADC texture" if "glcm" in name else "ADC moments"
    ),
)
