"""How good a set of predicted probabilities is, with bootstrap intervals."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.special import bdtr

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.result import TrackRecord
from GliomaGraderLib.core.vocabulary import Conclusion
from GliomaGraderLib.models.conclusion import conclusion_of
from GliomaGraderLib.training.bootstrap import bootstrap_intervals, rounded

Metrics: TypeAlias = dict[str, Any]  # the content of `metrics.json`

HEADLINE_SCORES = ("auc", "balanced_accuracy", "kappa", "accuracy")
COVERAGE = 0.9  # of the patients of each class, whose true class is not ruled out
_UNLUCKY_COHORTS = 0.25  # the share of training cohorts whose thresholds may fall short of it
_NEVER_RULED_OUT_FROM = 0.1  # a bar of this length is no longer negligible
_SMALLEST_PROBABILITY = 1e-6  # keeps one sure mistake from making the log loss infinite
_RESAMPLES = 1000
_CALIBRATION_BINS = 5


def auc(positive: Array, score: Array) -> float:
    """The chance that a positive outscores a negative, with ties counting half.

    Not scikit-learn's, whose input checks would take seconds over a bootstrap's thousand draws.
    """
    negatives = np.sort(score[~positive])
    if negatives.size in (0, len(score)):
        return math.nan
    below, up_to = (
        np.searchsorted(negatives, score[positive], side=side) for side in ("left", "right")
    )
    return float((below + up_to).mean() / 2 / negatives.size)


def confusion(truth: Array, probabilities: Array) -> Array:
    count = probabilities.shape[1]
    cells = truth * count + probabilities.argmax(axis=1)
    return np.bincount(cells, minlength=count**2).reshape(count, count)


def scores(
    truth: Array,
    probabilities: Array,
    ordered: bool,
    plausible: Array | None = None,
    classes: Sequence[str] = (),
) -> dict[str, float]:
    """Kappa is quadratic for ordered classes. Each of the `classes` gets scores of its own."""
    matrix = confusion(truth, probabilities)
    numbers = np.arange(probabilities.shape[1])
    present = numbers[matrix.any(axis=1)].tolist()
    recalls = {n: matrix[n, n] / matrix[n].sum() for n in present}
    aucs = {n: auc(truth == n, probabilities[:, n]) for n in present}
    weights = (numbers[:, None] - numbers) ** 2 if ordered else numbers[:, None] != numbers
    by_chance = (weights * np.outer(matrix.sum(axis=1), matrix.sum(axis=0))).sum() / len(truth)
    of_truth = probabilities[np.arange(len(truth)), truth]
    found = {
        "auc": np.mean(list(aucs.values())),
        "balanced_accuracy": np.mean(list(recalls.values())),
        "kappa": 1 - (weights * matrix).sum() / by_chance if by_chance else math.nan,
        "accuracy": np.trace(matrix) / len(truth),
        "log_loss": -np.log(of_truth.clip(min=_SMALLEST_PROBABILITY)).mean(),
    }
    labels = {n: label for n, label in enumerate(classes) if n in present}
    found |= {f"auc_{label}": aucs[n] for n, label in labels.items()}
    found |= {f"recall_{label}": recalls[n] for n, label in labels.items()}
    if plausible is not None:
        found |= {
            f"coverage_{label}": plausible[truth == n, n].mean() for n, label in labels.items()
        }
        found["plausible_classes"] = plausible.sum(axis=1).mean()
    return {name: float(value) for name, value in found.items()}


def summary(
    truth: Array,
    probabilities: Array,
    classes: Sequence[str],
    ordered: bool,
    plausible: Array | None = None,
) -> Metrics:
    """The scores, with intervals from resampling patients within their classes."""

    def scores_of(patients: Array) -> dict[str, float]:
        kept = None if plausible is None else plausible[patients]
        return scores(truth[patients], probabilities[patients], ordered, kept, classes)

    everyone = np.arange(len(truth))
    return {
        **{key: rounded(value) for key, value in scores_of(everyone).items()},
        "intervals": bootstrap_intervals(scores_of, truth, _RESAMPLES),
        "patients": len(truth),
        "classes": list(classes),
        "kappa_weights": "quadratic" if ordered else "none",
        "confusion": confusion(truth, probabilities).tolist(),
    }


def plausibility_thresholds(truth: Array, probabilities: Array) -> list[float]:
    """Conformal prediction within each class, from probabilities for unseen patients.

    The threshold is low enough to give 90 % coverage for three training cohorts in four, not
    just on average. All classes share the lowest, so that none is ruled out while a less probable
    one is kept. With a class of fewer than 14 patients, nothing is ruled out.
    """
    thresholds = []
    for number in range(probabilities.shape[1]):
        own = np.sort(probabilities[truth == number, number])
        rank = int(
            np.count_nonzero(bdtr(np.arange(len(own)), len(own), 1 - COVERAGE) <= _UNLUCKY_COHORTS)
        )
        thresholds.append(float(own[rank - 1]) if rank else 0.0)
    return [min(*thresholds, _NEVER_RULED_OUT_FROM)] * len(thresholds)


def tallies(is_grade_4: Array, grade_4_probability: Array) -> dict[str, list[int]]:
    """For each conclusion, how many had grade 4, and how many got it."""
    concluded = np.array([conclusion_of(probability) for probability in grade_4_probability])
    got = {conclusion.value: concluded == conclusion for conclusion in Conclusion}
    return {name: [int(is_grade_4[own].sum()), int(own.sum())] for name, own in got.items()}


def track_record(
    is_grade_4: Array, grade_4_probability: Array, where: str
) -> dict[str, TrackRecord]:
    return {
        conclusion: {"patients": patients, "grade_4": grade_4, "where": where}
        for conclusion, (grade_4, patients) in tallies(is_grade_4, grade_4_probability).items()
        if patients
    }


def calibration_curve(truth: Array, score: Array, number: int) -> tuple[list[float], list[float]]:
    """Predicted against observed."""
    bins = np.minimum((score * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    total = np.bincount(bins)
    predicted, observed = (
        np.bincount(bins, v)[total > 0] / total[total > 0] for v in (score, truth == number)
    )
    return predicted.tolist(), observed.tolist()
