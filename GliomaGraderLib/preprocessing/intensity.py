"""Intensity scales, for the published methods. ADC never comes here."""

from collections.abc import Sequence

import numpy as np

from GliomaGraderLib.core.geometry import Array

# A scan's histogram is kept as these percentiles of its brain.
PERCENTILES = np.linspace(0.5, 99.5, 199)
_NYUL = np.searchsorted(PERCENTILES, [1, *range(10, 100, 10), 99])
NYUL_LANDMARKS = len(_NYUL)
NYUL_RANGE = (1, 255)


def landmarks(brain_values: Array) -> Array:
    return np.asarray(np.percentile(brain_values, PERCENTILES))


def z_scored(values: Array, of: Array) -> Array:
    return np.asarray((values - of.mean()) / (of.std() or 1))


def learn_reference_histogram(cohort: Sequence[Array]) -> Array:
    """The cohort's mean histogram, z-scored, so that matching to it is z-scoring too."""
    mean = np.mean([z_scored(own, own) for own in cohort], axis=0)
    return z_scored(mean, mean)


def histogram_matched(values: Array, own: Array, reference: Array) -> Array:
    return _piecewise_linear(values, own, reference)


def learn_nyul_scale(cohort: Sequence[Array]) -> Array:
    """Nyúl et al. 2000: the mean of the deciles, with percentiles 1 and 99 at the range's ends."""
    scaled = [np.interp(own[_NYUL], own[_NYUL[[0, -1]]], NYUL_RANGE) for own in cohort]
    return np.asarray(np.mean(scaled, axis=0))


def nyul_normalised(values: Array, own: Array, scale: Array) -> Array:
    return np.round(np.interp(values, own[_NYUL], scale))


def _piecewise_linear(values: Array, source: Array, target: Array) -> Array:
    """Continued at the overall slope beyond the ends, where enhancing tumour lies."""
    slope = np.ptp(target) / (np.ptp(source) or 1)
    return np.asarray(
        np.interp(values, source, target) + slope * (values - values.clip(source[0], source[-1]))
    )
