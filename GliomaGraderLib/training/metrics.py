"""How good a set of predicted probabilities is, with intervals."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.special import bdtr

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.result import TrackRecord
from GliomaGraderLib.core.vocabulary import Conclusion
from GliomaGraderLib.models.conclusion import conclusion_of
from GliomaGraderLib.training import intervals
from GliomaGraderLib.training.bootstrap import rounded
from GliomaGraderLib.training.intervals import Ends

Metrics: TypeAlias = dict[str, Any]  # the content of `metrics.json`

HEADLINE_SCORES = ("auc", "balanced_accuracy", "kappa", "accuracy")
COVERAGE = 0.9  # of the patients of each class, whose true class is not ruled out
_UNLUCKY_COHORTS = 0.25  # the share of training cohorts whose thresholds may fall short of it
_NEVER_RULED_OUT_FROM = 0.1  # a bar of this length is no longer negligible
_SMALLEST_PROBABILITY = 1e-6  # keeps one sure mistake from making the log loss infinite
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


def kappa(matrix: Array, ordered: bool) -> float:
    """Quadratic for ordered classes."""
    numbers = np.arange(len(matrix))
    weights = (numbers[:, None] - numbers) ** 2 if ordered else numbers[:, None] != numbers
    by_chance = (weights * np.outer(matrix.sum(axis=1), matrix.sum(axis=0))).sum() / matrix.sum()
    return float(1 - (weights * matrix).sum() / by_chance) if by_chance else math.nan


def scores(
    truth: Array,
    probabilities: Array,
    ordered: bool,
    plausible: Array | None = None,
    classes: Sequence[str] = (),
) -> dict[str, float]:
    """Each of the `classes` gets scores of its own, against all the others."""
    matrix = confusion(truth, probabilities)
    present = np.unique(truth).tolist()
    aucs = {n: auc(truth == n, probabilities[:, n]) for n in present}
    found = {
        "auc": np.mean(list(aucs.values())),
        "balanced_accuracy": np.mean([matrix[n, n] / matrix[n].sum() for n in present]),
        "kappa": kappa(matrix, ordered),
        **{name: of(truth, probabilities).mean() for name, of in _PROPER_SCORES.items()},
        **{f"auc_{label}": aucs[n] for n, label in enumerate(classes) if n in present},
    }
    for name, (count, total) in _proportions(truth, matrix, plausible, classes).items():
        found[name] = count / total if total else math.nan
    if plausible is not None:
        found["plausible_classes"] = plausible.sum(axis=1).mean()
    return {name: float(value) for name, value in found.items()}


def summary(
    truth: Array,
    probabilities: Array,
    classes: Sequence[str],
    ordered: bool,
    plausible: Array | None = None,
) -> Metrics:
    """The scores, with their intervals."""
    found = scores(truth, probabilities, ordered, plausible, classes)
    ends = _intervals(truth, probabilities, classes, ordered, plausible)
    return {
        **{key: rounded(value) for key, value in found.items()},
        "intervals": {key: [rounded(end) for end in ends[key]] for key in found},
        "patients": len(truth),
        "classes": list(classes),
        "kappa_weights": "quadratic" if ordered else "none",
        "confusion": confusion(truth, probabilities).tolist(),
    }


def _log_losses(truth: Array, probabilities: Array) -> Array:
    of_truth = probabilities[np.arange(len(truth)), truth]
    return np.asarray(-np.log(of_truth.clip(min=_SMALLEST_PROBABILITY)))


def _brier_scores(truth: Array, probabilities: Array) -> Array:
    """Halved, so that it runs from 0 to 1 and is the usual score for two classes."""
    return np.asarray(np.square(probabilities - np.eye(probabilities.shape[1])[truth]).sum(1) / 2)


_PROPER_SCORES = {"log_loss": _log_losses, "brier": _brier_scores}


def _proportions(
    truth: Array, matrix: Array, plausible: Array | None, classes: Sequence[str]
) -> dict[str, tuple[int, int]]:
    """The scores that are a count out of a total."""
    patients = len(truth)
    found = {"accuracy": (np.trace(matrix), patients)}
    for n, label in enumerate(classes):
        having, told = matrix[n].sum(), matrix[:, n].sum()
        if not having:
            continue
        rightly_not = patients - having - told + matrix[n, n]
        found[f"recall_{label}"] = (matrix[n, n], having)
        found[f"specificity_{label}"] = (rightly_not, patients - having)
        found[f"ppv_{label}"] = (matrix[n, n], told)
        found[f"npv_{label}"] = (rightly_not, patients - told)
        if plausible is not None:
            found[f"coverage_{label}"] = (plausible[truth == n, n].sum(), having)
    return found


def _intervals(
    truth: Array,
    probabilities: Array,
    classes: Sequence[str],
    ordered: bool,
    plausible: Array | None,
) -> dict[str, Ends]:
    matrix = confusion(truth, probabilities)
    counts = _proportions(truth, matrix, plausible, classes)
    ends = {name: intervals.proportion_interval(*count) for name, count in counts.items()}
    present = {n: label for n, label in enumerate(classes) if matrix[n].any()}
    for n, label in present.items():
        own = truth == n
        found = auc(own, probabilities[:, n])
        ends[f"auc_{label}"] = intervals.auc_interval(found, own.sum(), (~own).sum())
    # These share their patients, so their errors may all point the same way.
    ends["auc"] = tuple(np.mean([ends[f"auc_{label}"] for label in present.values()], axis=0))
    ends["balanced_accuracy"] = intervals.interval_of_independent_mean(
        [matrix[n, n] / matrix[n].sum() for n in present],
        [ends[f"recall_{label}"] for label in present.values()],
    )
    ends["kappa"] = intervals.table_interval(partial(kappa, ordered=ordered), matrix)
    for name, of in _PROPER_SCORES.items():
        # No patient can score worse than by having the class that was thought least probable.
        worst = of(probabilities.argmin(axis=1), probabilities).max()
        ends[name] = intervals.mean_interval(of(truth, probabilities), 0, worst)
    if plausible is not None:
        ends["plausible_classes"] = intervals.mean_interval(plausible.sum(axis=1), 1, len(classes))
    return ends


def can_rule_out(truth: Array) -> bool:
    """Whether each class has enough patients for a threshold above 0."""
    return all(_rank_of_threshold(count) for count in np.bincount(truth))


def plausibility_thresholds(truth: Array, probabilities: Array) -> list[float]:
    """Conformal prediction within each class, from probabilities for unseen patients.

    The threshold is low enough to give 90 % coverage for three training cohorts in four, not
    just on average. All classes share the lowest, so that none is ruled out while a less probable
    one is kept. With a class of fewer than 14 patients, nothing is ruled out.
    """
    thresholds = []
    for number in range(probabilities.shape[1]):
        own = np.sort(probabilities[truth == number, number])
        rank = _rank_of_threshold(len(own))
        thresholds.append(float(own[rank - 1]) if rank else 0.0)
    return [min(*thresholds, _NEVER_RULED_OUT_FROM)] * len(thresholds)


def _rank_of_threshold(patients: int) -> int:
    falls_short = bdtr(np.arange(patients), patients, 1 - COVERAGE)
    return int(np.count_nonzero(falls_short <= _UNLUCKY_COHORTS))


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
