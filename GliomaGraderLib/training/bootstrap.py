"""95 % intervals by resampling patients."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from GliomaGraderLib.core.geometry import Array

Interval: TypeAlias = list[float | None]  # its two ends, as JSON holds them


def bootstrap_intervals(
    statistics: Callable[[Array], Mapping[str, float | None]], strata: Array, resamples: int
) -> dict[str, Interval]:
    """For each value that `statistics` computes from the numbers of some patients.

    `strata` has a value for each patient. Each stratum keeps its size, so that no draw loses a
    small class. Draws on which a value is undefined do not count for that value.
    """
    rng = np.random.default_rng(0)
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    draws = [
        statistics(np.concatenate([rng.choice(group, len(group)) for group in groups]))
        for _ in range(resamples)
    ]
    return {key: _interval([draw[key] for draw in draws]) for key in draws[0]}


def rounded(value: float) -> float | None:
    """For a JSON file, which cannot hold NaN."""
    return round(float(value), 4) if math.isfinite(value) else None


def _interval(values: Sequence[float | None]) -> Interval:
    defined = [value for value in values if value is not None and math.isfinite(value)]
    return [rounded(end) for end in np.percentile(defined or [math.nan], [2.5, 97.5])]
