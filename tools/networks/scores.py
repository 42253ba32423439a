"""Figures about outlines, with their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from GliomaGraderLib.training.bootstrap import bootstrap_intervals, rounded


def mean(values: Sequence[float]) -> dict[str, Any]:
    array = np.array(values)
    intervals = bootstrap_intervals(lambda drawn: {"": array[drawn].mean()}, 0 * array, 2000)
    return {"mean": rounded(array.mean()), "interval": intervals[""], "patients": len(values)}


def share(outcomes: Sequence[bool]) -> dict[str, Any]:
    count = int(sum(outcomes))
    bounds = binomtest(count, len(outcomes)).proportion_ci(method="wilson")
    return {"count": count, "of": len(outcomes), "interval": [rounded(end) for end in bounds]}
