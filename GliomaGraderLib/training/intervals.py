"""95 % intervals that hold for few patients, also when all of them were got right.

The exact interval of a proportion is what resampling gives with one more patient, who fails for
the lower end and succeeds for the upper. Means and kappa get that same further patient.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, special

from GliomaGraderLib.core.geometry import Array

Ends = tuple[float, float]
UNDEFINED = (math.nan, math.nan)
TAIL = 0.025
_DRAWS = 2000
_NEAR = 1e-12


def proportion_interval(count: int, total: int) -> Ends:
    """Clopper and Pearson's."""
    if not total:
        return UNDEFINED
    low = special.betaincinv(count, total - count + 1, TAIL) if count else 0
    high = special.betaincinv(count + 1, total - count, 1 - TAIL) if count < total else 1
    return float(low), float(high)


def auc_interval(auc: float, positives: int, negatives: int) -> Ends:
    """Newcombe's score interval: each AUC from which the one found is within chance."""
    if not (positives and negatives):
        return UNDEFINED
    others = (positives + negatives) / 2 - 1

    def beyond_chance(true: float) -> float:
        shared = others * ((1 - true) / (2 - true) + true / (1 + true))
        variance = true * (1 - true) * (1 + shared) / (positives * negatives)
        return float(abs(auc - true) - special.ndtri(1 - TAIL) * math.sqrt(variance))

    low = optimize.brentq(beyond_chance, 0, auc - _NEAR) if auc > 0 else 0
    high = optimize.brentq(beyond_chance, auc + _NEAR, 1) if auc < 1 else 1
    return float(low), float(high)


def interval_of_independent_mean(values: Sequence[float], intervals: Sequence[Ends]) -> Ends:
    """Of the mean of estimates from different patients, by adding their errors in quadrature."""
    errors = np.asarray(intervals) - np.asarray(values)[:, None]
    below, above = np.linalg.norm(errors, axis=0) / len(values)
    return float(np.mean(values) - below), float(np.mean(values) + above)


def mean_interval(values: Array, lowest: float, highest: float) -> Ends:
    """Of the mean of a value for each patient, which cannot lie outside these bounds."""
    distinct, counts = np.unique(values, return_counts=True)
    return (
        _end(np.append(counts, 1), lambda shares: shares @ np.append(distinct, lowest), TAIL),
        _end(np.append(counts, 1), lambda shares: shares @ np.append(distinct, highest), 1 - TAIL),
    )


def table_interval(statistic: Callable[[Array], float], counts: Array) -> Ends:
    """Of a statistic of a table of counts. The further patient goes where that moves it most."""
    further = np.eye(counts.size).reshape(-1, *counts.shape)
    moved = np.array([statistic(counts + one) for one in further])
    if not np.isfinite(statistic(counts)):
        return UNDEFINED
    return (
        _end(counts + further[np.nanargmin(moved)], statistic, TAIL),
        _end(counts + further[np.nanargmax(moved)], statistic, 1 - TAIL),
    )


def _end(counts: Array, statistic: Callable[[Array], float], quantile: float) -> float:
    """By the Bayesian bootstrap, in which no draw loses a patient."""
    rng = np.random.default_rng(0)
    weights = (rng.standard_gamma(counts) for _ in range(_DRAWS))
    return float(np.quantile([statistic(each / each.sum()) for each in weights], quantile))
