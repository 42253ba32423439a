"""How good a set of predicted probabilities is, with bootstrap intervals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import bdtr

from GliomaGraderLib.core.geometry import Array

COVERAGE = 0.9
_RESAMPLES = 1000
_CALIBRATION_BINS = 5


def auc(positive: Array, score: Array) -> float:
    """The chance that a positive outscores a negative, with ties counting half."""
    negatives = np.sort(score[~positive])
    if negatives.size in (0, len(score)):
        return math.nan
    below, up_to = (
        np.searchsorted(negatives, score[positive], side=side) for side in ("left", "right")
    )
    return float((below + up_to).mean() / 2 / negatives.size)


def confusion(truth: Array, probabilities: Array) -> Array:
    count = probabilities.shape[1]
    return np.bincount(truth * count + probabilities.argmax(axis=1), minlength=count**2).reshape(
        count, count
    )


def scores(
    truth: Array, probabilities: Array, ordered: bool, plausible: Array | None = None
) -> dict[str, float]:
    """Kappa is quadratic for ordered classes. Keys that end in a number are of that class."""
    matrix, numbers = confusion(truth, probabilities), np.arange(probabilities.shape[1])
    present = numbers[matrix.any(axis=1)]
    recalls = {n: matrix[n, n] / matrix[n].sum() for n in present}
    aucs = {n: auc(truth == n, probabilities[:, n]) for n in present}
    weights = (numbers[:, None] - numbers) ** 2 if ordered else numbers[:, None] != numbers
    by_chance = (weights * np.outer(matrix.sum(axis=1), matrix.sum(axis=0))).sum() / len(truth)
    found = {
        "auc": np.mean(list(aucs.values())),
        "balanced_accuracy": np.mean(list(recalls.values())),
        "kappa": 1 - (weights * matrix).sum() / by_chance if by_chance else math.nan,
        "accuracy": np.trace(matrix) / len(truth),
        **{f"auc_{n}": value for n, value in aucs.items()},
        **{f"recall_{n}": value for n, value in recalls.items()},
    }
    if plausible is not None:
        found |= {f"coverage_{n}": plausible[truth == n, n].mean() for n in present}
        found["plausible_classes"] = plausible.sum(axis=1).mean()
    return {name: float(value) for name, value in found.items()}


def summary(
    truth: Array,
    probabilities: Array,
    classes: Sequence[str],
    ordered: bool,
    plausible: Array | None = None,
) -> dict[str, Any]:
    """For `metrics.json`. Intervals are 95 %, from resampling patients within classes."""
    rng, groups = np.random.default_rng(0), [np.flatnonzero(truth == n) for n in np.unique(truth)]
    draws = (
        np.concatenate([rng.choice(group, len(group)) for group in groups])
        for _ in range(_RESAMPLES)
    )
    resampled = [
        scores(truth[d], probabilities[d], ordered, None if plausible is None else plausible[d])
        for d in draws
    ]

    def named(key: str) -> str:
        stem, _, number = key.rpartition("_")
        return f"{stem}_{classes[int(number)]}" if number.isdecimal() else key

    point = scores(truth, probabilities, ordered, plausible)
    return {
        **{named(key): rounded(value) for key, value in point.items()},
        "intervals": {named(key): interval([each[key] for each in resampled]) for key in point},
        "patients": len(truth),
        "classes": list(classes),
        "kappa_weights": "quadratic" if ordered else "none",
        "confusion": confusion(truth, probabilities).tolist(),
    }


def rounded(value: float) -> float | None:
    return round(float(value), 4) if math.isfinite(value) else None


def interval(resampled: Sequence[float]) -> list[float | None]:
    finite = [value for value in resampled if math.isfinite(value)] or [math.nan]
    return [rounded(bound) for bound in np.percentile(finite, [2.5, 97.5])]


def plausibility_thresholds(truth: Array, probabilities: Array) -> list[float]:
    """Conformal prediction within each class, from probabilities for unseen patients.

    The threshold is low enough to give 90 % coverage for three training cohorts in four, not
    just on average. A class of fewer than 14 patients is then never ruled out.
    """
    thresholds = []
    for number in range(probabilities.shape[1]):
        own = np.sort(probabilities[truth == number, number])
        rank = int(np.count_nonzero(bdtr(np.arange(len(own)), len(own), 1 - COVERAGE) <= 0.25))
        thresholds.append(float(own[rank - 1]) if rank else 0.0)
    return thresholds


def roc_curve(positive: Array, score: Array) -> tuple[list[float], list[float]]:
    cuts = np.r_[np.unique(score), np.inf][::-1]
    false, true = (
        1 - np.searchsorted(np.sort(score[s]), cuts) / s.sum() for s in (~positive, positive)
    )
    return false.tolist(), true.tolist()


def calibration_curve(truth: Array, score: Array, number: int) -> tuple[list[float], list[float]]:
    """Predicted against observed, with classes weighted equally as the probabilities assume."""
    weights = 1 / np.bincount(truth)[truth]
    bins = np.minimum((score * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    total = np.bincount(bins, weights)
    predicted, observed = (
        np.bincount(bins, weights * v)[total > 0] / total[total > 0]
        for v in (score, truth == number)
    )
    return predicted.tolist(), observed.tolist()
