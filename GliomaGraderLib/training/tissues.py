"""Training and validating `cnn-svm`, whose targets are the tissues in each slice."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.vocabulary import Progress
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.features.slices import CHANNELS, TISSUES
from GliomaGraderLib.models.model import CARD
from GliomaGraderLib.training import export, metrics
from GliomaGraderLib.training.recipes import cnn_svm

_FOLDS = 5
_RESAMPLES = 300
_KEYS = ("auc", "balanced_accuracy", "kappa", "accuracy")


def train_tissues(
    samples: Sequence[Sample],
    card: dict[str, Any],
    epochs: int,
    seed: int,
    compare: bool,
    progress: Progress,
) -> dict[str, Any]:
    pictures, tissues = (
        np.concatenate([s.arrays[key] for s in samples]) for key in ("pictures", "tissues")
    )
    patient = np.repeat(np.arange(len(samples)), [len(s.arrays["tissues"]) for s in samples])
    titles = ["", *(cnn_svm.COMPARISONS if compare else ())]
    held_out = {title: np.zeros(tissues.shape) for title in titles}
    for fold, (training, _) in enumerate(
        KFold(_FOLDS, shuffle=True, random_state=seed).split(samples)
    ):
        progress(fold / (_FOLDS + 1), f"Validating, fold {fold + 1} of {_FOLDS}")
        seen = np.isin(patient, training)
        for name, held in zip(TISSUES, tissues[seen].T, strict=True):
            if held.all() or not held.any():
                raise InputError(
                    f"Too few patients have slices with and without {name} tumour tissue."
                )
        model = cnn_svm.fit(pictures[seen], tissues[seen], epochs, seed)
        others = cnn_svm.compared(model, pictures[seen], tissues[seen]) if compare else {}
        for title, predict in {"": model.probabilities, **others}.items():
            held_out[title][~seen] = predict(pictures[~seen])
    model = cnn_svm.fit(pictures, tissues, epochs, seed)
    graph = model.to_onnx(pictures[:2])
    export.check_graph(graph, pictures[:8].astype(np.float32), model.probabilities(pictures[:8]))
    probabilities = held_out.pop("")
    summary = _summary(tissues, probabilities, patient) | {
        "method": f"{cnn_svm.SOURCE}. {_FOLDS}-fold cross-validation by patient, scored per slice.",
        "comparisons": [
            {"title": title, **_scores(tissues, each)} for title, each in held_out.items()
        ],
    }
    card = card | {
        "classes": TISSUES,
        "ordered": False,
        "required_series": list(CHANNELS),
        "preprocessing": {},
        "variants": [{"name": "full", "graph": "full.onnx", "inputs": ["pictures"]}],
        "method": cnn_svm.SOURCE,
        "training": {"patients": len(samples), "slices": len(pictures), "epochs": epochs},
        "validation": summary,
        "terms": "Those of the training data.",
        "caveats": [
            f"Names the tissues in a slice, not a grade. Trained on {len(samples)} patients."
        ],
    }
    return {
        CARD: card,
        "full.onnx": graph,
        "metrics.json": summary,
        "curves": (tissues, probabilities),
    }


def _scores(tissues: Array, probabilities: Array) -> dict[str, float | None]:
    each = {
        name: metrics.scores(held.astype(int), np.stack([1 - p, p], axis=1), ordered=False)
        for name, held, p in zip(TISSUES, tissues.T, probabilities.T, strict=True)
    }
    means = {
        key: metrics.rounded(float(np.mean([scores[key] for scores in each.values()])))
        for key in _KEYS
    }
    return means | {
        f"{key}_{name}": metrics.rounded(each[name][key])
        for name in each
        for key in ("auc", "accuracy")
    }


def _summary(tissues: Array, probabilities: Array, patient: Array) -> dict[str, Any]:
    rng, slices = (
        np.random.default_rng(0),
        [np.flatnonzero(patient == n) for n in np.unique(patient)],
    )
    draws = (
        np.concatenate([slices[n] for n in rng.integers(len(slices), size=len(slices))])
        for _ in range(_RESAMPLES)
    )
    point, resampled = (
        _scores(tissues, probabilities),
        [_scores(tissues[d], probabilities[d]) for d in draws],
    )
    intervals = {
        key: metrics.interval([v for each in resampled if (v := each[key]) is not None])
        for key in point
    }
    return {
        **point,
        "intervals": intervals,
        "patients": len(slices),
        "slices": len(patient),
        "classes": TISSUES,
    }
