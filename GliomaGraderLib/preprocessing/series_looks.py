"""What the series network makes of a single image, before any study is aligned."""

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Grid, coarsened, resample, upright
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.brain import Brain, find_brain
from GliomaGraderLib.networks.series_classifier import series_probabilities

_MARGIN_MM = 2


def grid_around(brain: Brain) -> Grid:
    """As the tumour and series networks need it."""
    points_mm = brain.points_mm()
    corners_mm = np.stack([points_mm.min(axis=0) - _MARGIN_MM, points_mm.max(axis=0) + _MARGIN_MM])
    return Grid.around(corners_mm, inputs.TUMOUR_SPACING_MM, multiple_of=inputs.SIZE_MULTIPLE)


def looks_of(image: sitk.Image) -> dict[str, float]:
    """Each series' probability. Empty for an image without a brain."""
    image = upright(image)
    brain = find_brain(image)
    if not brain.found:
        return {}
    grid = grid_around(brain)
    inside = brain.on(grid)
    values = resample(coarsened(image, inputs.TUMOUR_SPACING_MM), grid, outside=np.nan)
    return series_probabilities(inputs.scaled({"": values}, inside)[""], inside)
