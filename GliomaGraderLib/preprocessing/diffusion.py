"""An ADC map from a DWI, in 10^-6 mm²/s."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, Mask, voxels
from GliomaGraderLib.core.sources import Source, Volume
from GliomaGraderLib.io.discovery import read_source
from GliomaGraderLib.io.dwi_parts import joined_dwi
from GliomaGraderLib.preprocessing.adc_calibration import LOWEST_VALID
from GliomaGraderLib.preprocessing.study import Series

_LARGEST_B_VALUE = 20_000  # s/mm²; more than any scanner gives, so a number of another kind
_SMALLEST_B_RANGE = 100  # s/mm²; over less, the loss of signal drowns in noise
_SAMPLE = np.s_[:, ::2, ::2]
_SIGNAL_JITTER = 1.05  # of a volume's mean; noise and the direction of the gradient cause less
_LEAST_DARKENING = 0.8  # of the voxels; in a scan of noise alone, which has no true ADC, half do
# In 10^-6 mm²/s. Wider than a brain's, since a phantom of water reaches 3000.
_PLAUSIBLE_MEDIAN = (250, 3300)


class UnfittableError(InputError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name} {cause}.")
        self.cause = cause


def adc_map(dwi: Source | Sequence[Source], b_values: Sequence[float] | None = None) -> sitk.Image:
    """Fit an ADC map: least squares of ln S = ln S0 - b ADC, over all volumes.

    Args:
        dwi: A 4D image, a DICOM folder, or a list of volumes; paths or `SimpleITK.Image`s.
        b_values: One for each volume, in s/mm². By default, those stored with the DWI.

    Returns:
        The ADC in 10^-6 mm²/s, on the DWI's grid; 0 where it cannot be fitted.

    Raises:
        InputError: The DWI cannot be read, or its b-values are unknown or do not fit it.

    Example:
        >>> adc = adc_map("study/dwi.nii.gz", b_values=[0, 500, 1000])
        >>> SimpleITK.WriteImage(adc, "adc.nrrd")
    """
    return fitted_adc_series(read_dwi(dwi, b_values)).image


def read_dwi(dwi: Any, typed: Sequence[float] | None) -> Volume:
    sources = list(dwi) if isinstance(dwi, list | tuple) else [dwi]
    return joined_dwi([read_source(source, "dwi") for source in sources], typed)


def fitted_adc_series(volume: Volume) -> Series:
    name, frames, b_values = volume.name, volume.frames, volume.b_values
    if len(frames) < 2:
        raise UnfittableError(name, "is a single volume, and ADC needs two or more b-values")
    if b_values is None:
        raise UnfittableError(name, "does not state its b-values, so they must be given")
    if len(b_values) != len(frames):
        raise UnfittableError(name, f"has {len(frames)} volumes but {len(b_values)} b-values")
    if not all(0 <= b <= _LARGEST_B_VALUE for b in b_values):
        raise UnfittableError(name, f"has a b-value outside 0 to {_LARGEST_B_VALUE} s/mm²")
    if max(b_values) - min(b_values) < _SMALLEST_B_RANGE:
        cause = f"has a single b-value ({max(b_values):g}), and ADC needs two or more"
        raise UnfittableError(name, cause)
    signals = [voxels(frame) for frame in frames]
    tissue = _tissue(signals)
    levels = np.array([np.nanmean(signal[_SAMPLE][tissue]) for signal in signals])
    if not _darkens(levels, np.array(b_values)):
        cause = "does not darken as b rises, so its b-values are wrong or in the wrong order"
        raise UnfittableError(name, cause)
    # Rounding depends on the order of the sum, so that must not be the order of the files.
    order = np.lexsort((levels, np.array(b_values)))
    adc = fit_adc([signals[number] for number in order], [b_values[number] for number in order])
    if not adc.any():
        raise UnfittableError(name, "does not darken as b rises, so the b-values are wrong")
    in_tissue = adc[_SAMPLE][tissue]
    median = np.median(in_tissue)
    shows_tissue = np.mean(in_tissue > LOWEST_VALID) > _LEAST_DARKENING
    if shows_tissue and not _PLAUSIBLE_MEDIAN[0] < median < _PLAUSIBLE_MEDIAN[1]:
        cause = (
            f"gives a median ADC of {median:.0f}, which no tissue has, so its b-values are wrong"
        )
        raise UnfittableError(name, cause)
    grid = Grid.of(frames[0])
    return Series(
        name,
        grid.image(adc),
        acquisition=volume.acquisition,
        anatomy=grid.image(np.nan_to_num(signals[order[0]].astype(np.float32))),
        b_values=b_values,
        b_values_source=volume.b_values_source,
        transform=volume.transform,
    )


def _tissue(signals: Sequence[Array]) -> Mask:
    """The sampled voxels that stand out of the background, whichever volume is which."""
    mean = np.nan_to_num(np.mean([signal[_SAMPLE] for signal in signals], axis=0))
    return np.asarray(mean >= np.percentile(mean, 99) / 4)


def _darkens(levels: Array, b_values: Array) -> bool:
    """Whether no volume is brighter than one with a clearly lower b-value."""
    more_weighted = b_values[:, None] >= b_values + _SMALLEST_B_RANGE
    return not (more_weighted & (levels[:, None] > _SIGNAL_JITTER * levels)).any()


def fit_adc(signals: Iterable[Array], b_values: Sequence[float]) -> Array:
    """Least squares of ln S = ln S0 - b ADC; 0 where a signal is not positive or rises with b.

    The slope is a weighted sum of the logarithms, so one volume at a time is enough.
    """
    centred = np.asarray(b_values) - np.mean(b_values)
    weights = (-1e6 * centred / (centred**2).sum()).astype(np.float32)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = (w * np.log(s, dtype=np.float32) for w, s in zip(weights, signals, strict=True))
        adc = next(terms)
        for term in terms:
            adc += term
    return np.where(np.isfinite(adc) & (adc > 0), adc, np.float32(0))
