"""N4 bias correction (Tustison et al. 2010), for the published methods. ADC never comes here.

It gives ITK's field. ITK fits its spline voxel by voxel; on a regular grid that is three small
matrix products, and far faster.
"""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, Mask

ITERATIONS = (20, 15, 10)  # at each level, of which each has twice the spline's resolution
_SPACING_MM = 6
# ITK's defaults.
_BINS = 200
_PADDED_BINS = 512
_BLUR_FWHM = 0.15  # of the histogram of log intensities, by the field
_WIENER_NOISE = 0.01
_CONVERGED = 0.001  # the coefficient of variation of the last step


def n4_corrected(values: Array, brain: Mask, grid: Grid) -> Array:
    """The field is smooth, so it is fitted on a coarse grid; the brain's level stays."""
    usable = brain & (values > 0)
    shrink = [max(1, round(_SPACING_MM / step)) for step in grid.spacing_mm]
    image = grid.image(np.where(usable, values, 0))
    small = sitk.Shrink(image, shrink)
    coarse = Grid.of(small).image(log_bias_field(sitk.GetArrayFromImage(small)).astype(np.float32))
    fine = sitk.Resample(coarse, image, useNearestNeighborExtrapolator=True)
    log_field = sitk.GetArrayFromImage(fine)
    return np.asarray(values / np.exp(log_field - log_field[usable].mean()))


def log_bias_field(values: Array) -> Array:
    """From the voxels above 0."""
    mask = values > 0
    logs = np.log(values[mask], dtype=float)
    field = np.zeros(values.shape)
    if not (logs.size and np.ptp(logs)):
        return field
    residual = np.zeros(values.shape)
    for level, iterations in enumerate(ITERATIONS):
        spline = _Spline(mask, spans=2**level)
        for _ in range(iterations):
            corrected = logs - field[mask]
            residual[mask] = corrected - _sharpened(corrected)
            step = spline.approximating(residual)
            field += step
            ratio = np.exp(-step[mask])
            if ratio.std(ddof=1) <= _CONVERGED * ratio.mean():
                break
    return field


def _sharpened(logs: Array) -> Array:
    """Each voxel's expected true value, given the histogram without the field's blur."""
    width = np.ptp(logs) / (_BINS - 1)
    places = (logs - logs.min()) / width + (_PADDED_BINS - _BINS) // 2
    below = places.astype(np.intp)
    share = places - below
    histogram = np.bincount(below, 1 - share, _PADDED_BINS)
    histogram += np.bincount(below + 1, share, _PADDED_BINS)
    offsets = np.fft.fftfreq(_PADDED_BINS, 1 / _PADDED_BINS)
    sigma = _BLUR_FWHM / width / np.sqrt(8 * np.log(2))
    gaussian = np.exp(-0.5 * (offsets / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
    blur = np.fft.rfft(gaussian).real
    sharp = np.fft.irfft(np.fft.rfft(histogram) * blur / (blur**2 + _WIENER_NOISE)).clip(min=0)
    weighted, total = np.fft.irfft(np.fft.rfft([sharp * np.arange(_PADDED_BINS), sharp]) * blur)
    expected = np.divide(weighted, total, out=np.zeros(_PADDED_BINS), where=total != 0)
    moved = expected[below] * (1 - share) + expected[below + 1] * share - places
    return np.asarray(logs + moved * width)


class _Spline:
    """The cubic B-spline approximation of Lee et al. 1997, to the voxels of a mask."""

    def __init__(self, mask: Mask, spans: int) -> None:
        self._bases = [_basis(length, spans) for length in mask.shape]
        self._pulls = [(each**3 / (each**2).sum(axis=1, keepdims=True)).T for each in self._bases]
        self._weights = _along_axes([(each**2).T for each in self._bases], mask.astype(float))

    def approximating(self, values: Array) -> Array:
        """`values` are 0 outside the mask."""
        controls = _along_axes(self._pulls, values) / np.where(self._weights, self._weights, 1)
        return _along_axes(self._bases, controls)


def _basis(length: int, spans: int) -> Array:
    """The weight of each control point, for each voxel of an axis."""
    distances = np.abs(np.linspace(0, spans, length)[:, None] - np.arange(-1, spans + 2))
    return np.asarray(((2 - distances).clip(min=0) ** 3 - 4 * (1 - distances).clip(min=0) ** 3) / 6)


def _along_axes(matrices: Sequence[Array], values: Array) -> Array:
    for matrix in matrices:
        values = np.tensordot(values, matrix, (0, 1))
    return values
