"""Standard radiomics: recursive elimination by a linear SVM, then XGBoost."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from xgboost import XGBClassifier

from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.training.fitting import Fit, Fitted, Recipe, Rows
from GliomaGraderLib.training.recipes.classifiers import scaled, svm, varying, weighted

_SIGNATURE = 20


def _signature(rows: Rows) -> Rows:
    rows = varying(rows)
    ranker = SVC(kernel="linear", C=0.1, class_weight="balanced")
    elimination = RFE(ranker, n_features_to_select=_SIGNATURE, step=0.01)
    return rows.keeping(
        np.flatnonzero(elimination.fit(scale(rows.values.astype(float)), rows.truth).support_)
    )


def _fit(rows: Rows) -> Fitted:
    boost = XGBClassifier(
        n_estimators=150,
        max_depth=3,
        learning_rate=0.05,
        subsample=0.8,
        colsample_bytree=0.5,
        n_jobs=1,
        random_state=rows.seed,
    )
    return weighted(boost, _signature(rows))


def _comparisons(names: Sequence[str]) -> dict[str, Fit]:
    return {
        "Extra trees": lambda rows: weighted(
            ExtraTreesClassifier(300, random_state=rows.seed), _signature(rows)
        ),
        "SVM": lambda rows: scaled(svm("rbf"), _signature(rows)),
    }


def _group(name: str) -> str:
    series = name.split("_")[0]
    return f"{SERIES_TITLES[series]} radiomics" if series in SERIES_TITLES else "Shape"


RECIPE = Recipe(
    "Chen et al. 2018, Computer-Aided Grading of Gliomas Combining Automatic Segmentation "
    "and Radiomics",
    "chen",
    _fit,
    _comparisons,
    _group,
)
