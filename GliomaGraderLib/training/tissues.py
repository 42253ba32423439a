"""Validating, fitting and exporting `cnn-svm`, whose targets are the tissues in each slice."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import KFold

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.options import TrainingOptions
from GliomaGraderLib.core.vocabulary import Progress
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.features.slices import CHANNELS, TISSUES
from GliomaGraderLib.models.card import Training, Variant
from GliomaGraderLib.training import export, metrics
from GliomaGraderLib.training.bootstrap import Interval, bootstrap_intervals, rounded
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.recipes import cnn_svm
from GliomaGraderLib.training.selection import Selection
from GliomaGraderLib.training.trained import TrainedModel, new_card
from GliomaGraderLib.training.validation import FOLDS

_RESAMPLES = 300
_GRAPH = "full.onnx"
_OURS = "SVM"


def train_tissues(
    selection: Selection, samples: Sequence[Sample], options: TrainingOptions, progress: Progress
) -> TrainedModel:
    selection.check_enough("the cohort", len(samples), FOLDS)
    pictures = np.concatenate([sample.arrays["pictures"] for sample in samples])
    tissues = np.concatenate([sample.arrays["tissues"] for sample in samples])
    patient = np.repeat(np.arange(len(samples)), [len(s.arrays["tissues"]) for s in samples])
    compared = _cross_validated(pictures, tissues, patient, options, progress)
    held_out = compared.pop(_OURS)
    summary = _summary(tissues, held_out, patient) | {
        "method": f"{cnn_svm.SOURCE}. {FOLDS}-fold cross-validation by patient, scored per slice.",
        "comparisons": [
            {"title": title, **_scores(tissues, each)} for title, each in compared.items()
        ],
    }
    card = new_card(
        recipe=options.recipe,
        method=cnn_svm.SOURCE,
        target="tissues",
        classes=TISSUES,
        ordered=False,
        feature_set="slices",
        required_series=CHANNELS,
        preprocessing={},
        variants=[Variant(name="full", graph=_GRAPH, inputs=["pictures"])],
        training=Training(patients=len(samples), slices=len(pictures), epochs=options.epochs),
        validation=summary,
        caveats=[f"Names the tissues in a slice, not a grade. Trained on {len(samples)} patients."],
    )
    graphs = {_GRAPH: _exported(pictures, tissues, options)}
    return TrainedModel(card=card, graphs=graphs, metrics=summary, truth=tissues, held_out=held_out)


def _cross_validated(
    pictures: Array, tissues: Array, patient: Array, options: TrainingOptions, progress: Progress
) -> dict[str, Array]:
    """For each classifier, every slice's probabilities from a model that never saw its patient."""
    held_out: dict[str, Array] = {}
    folds = KFold(FOLDS, shuffle=True, random_state=options.seed).split(np.unique(patient))
    for fold, (training, _) in enumerate(folds):
        progress(fold / (FOLDS + 1), f"Validating, fold {fold + 1} of {FOLDS}")
        seen = np.isin(patient, training)
        _check_learnable(tissues[seen])
        model = cnn_svm.fit(pictures[seen], tissues[seen], options.epochs, options.seed)
        rivals = (
            cnn_svm.compared(model, pictures[seen], tissues[seen]) if options.as_in_paper else {}
        )
        for title, predict in {_OURS: model.probabilities, **rivals}.items():
            held_out.setdefault(title, np.zeros(tissues.shape))[~seen] = predict(pictures[~seen])
    return held_out


def _check_learnable(tissues: Array) -> None:
    for name, held in zip(TISSUES, tissues.T, strict=True):
        if held.all() or not held.any():
            raise InputError(f"Too few patients have slices with and without {name} tumour tissue.")


def _exported(pictures: Array, tissues: Array, options: TrainingOptions) -> bytes:
    model = cnn_svm.fit(pictures, tissues, options.epochs, options.seed)
    graph = model.to_onnx(pictures[:2])
    export.check_graph(graph, pictures[:8].astype(np.float32), model.probabilities(pictures[:8]))
    return graph


def _scores(tissues: Array, probabilities: Array) -> dict[str, float | None]:
    by_tissue = {
        name: metrics.scores(held.astype(int), np.stack([1 - p, p], axis=1), ordered=False)
        for name, held, p in zip(TISSUES, tissues.T, probabilities.T, strict=True)
    }
    means = {
        key: rounded(float(np.mean([scores[key] for scores in by_tissue.values()])))
        for key in metrics.HEADLINE_SCORES
    }
    return means | {
        f"{key}_{name}": rounded(scores[key])
        for name, scores in by_tissue.items()
        for key in ("auc", "accuracy")
    }


def _summary(tissues: Array, probabilities: Array, patient: Array) -> Metrics:
    slices_of = [np.flatnonzero(patient == number) for number in np.unique(patient)]

    def intervals_with(further: Array) -> dict[str, Interval]:
        """With one more patient, who has the first one's tissues and these probabilities."""
        truths = [tissues[own] for own in (*slices_of, slices_of[0])]
        stated = [*(probabilities[own] for own in slices_of), further]

        def scores_of(patients: Array) -> dict[str, float | None]:
            return _scores(*(np.concatenate([of[n] for n in patients]) for of in (truths, stated)))

        return bootstrap_intervals(scores_of, np.zeros(len(truths)), _RESAMPLES)

    # As in `intervals`: all wrong for the lower end, and all right for the upper.
    right = tissues[slices_of[0]].astype(float)
    lower, upper = intervals_with(1 - right), intervals_with(right)
    return {
        **_scores(tissues, probabilities),
        "intervals": {key: [lower[key][0], upper[key][1]] for key in lower},
        "patients": len(slices_of),
        "slices": len(patient),
        "classes": TISSUES,
    }
