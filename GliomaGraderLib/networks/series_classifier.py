"""Which series an image looks like."""

import numpy as np

from GliomaGraderLib.core.geometry import Mask
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.inputs import Scaled
from GliomaGraderLib.networks.runtime import run_network

_SLAB_VOXELS = 48


def series_probabilities(series: Scaled, brain: Mask) -> dict[str, float]:
    start = max(0, (len(brain) - _SLAB_VOXELS) // 2)
    slab = slice(start, start + _SLAB_VOXELS)
    logits = run_network("series", inputs.series_input(series, brain)[:, slab])
    odds = np.exp(logits - logits.max())
    return dict(zip(inputs.SERIES_CLASSES, (odds / odds.sum()).tolist(), strict=True))
