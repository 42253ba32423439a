"""The lesion under an ROI as the images alone show it, for a tumour that the network missed."""

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.inputs import Scaled

# In interquartile ranges above the brain's median. On the training patients' FLAIR, 19 of 20
# expert outlines exceed 0.8, and hardly any misplaced one reaches 0.9.
_LEAST_CONTRAST = 0.9
_FAINTEST_EDGE = 0.75
_TYPICAL_PERCENTILE = 60  # of the ROI; above the median, since necrosis may be dark


def bright_lesion(series: Scaled, roi: Mask, tissue: Mask, enhancing: Mask) -> Mask:
    """The tissue that hangs together with the ROI and is at least half as bright as it."""
    signal = inputs.halved(series.standard())
    tissue, enhancing, inside = (_coarse(mask) for mask in (tissue, enhancing, roi))
    tissue = ndimage.binary_erosion(tissue)
    inside &= tissue
    if not inside.any():
        return np.zeros_like(roi)
    contrast = np.percentile(signal[inside], _TYPICAL_PERCENTILE)
    if contrast < _LEAST_CONTRAST:
        return np.zeros_like(roi)
    bright = ((signal > max(contrast / 2, _FAINTEST_EDGE)) | enhancing) & tissue
    # The cortex is bright too, but thin: opening cuts the lesion loose from it.
    parts, _ = ndimage.label(ndimage.binary_opening(bright))
    touched = np.isin(parts, parts[inside & (parts > 0)])
    lesion = ndimage.binary_fill_holes(ndimage.binary_dilation(touched) & bright)
    return np.asarray(lesion.repeat(2, 0).repeat(2, 1).repeat(2, 2))


def _coarse(mask: Array) -> Mask:
    return inputs.halved(mask.astype(np.float32)) > 0.5
