"""Axial slices of 241 x 241 pixels, and the tissues that they hold (Latif et al. 2022)."""

import numpy as np

from GliomaGraderLib.core.geometry import Grid, regridded, resample
from GliomaGraderLib.core.vocabulary import LABELS
from GliomaGraderLib.features.feature_set import FeatureSet, Sample, Settings
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.networks import inputs

SIDE = 241
CHANNELS = ("t1", "t1c", "flair")
TISSUES = [role.value for role in LABELS]
STEP_MM = 3.0
_FEWEST_PIXELS = 10  # a slice that only grazes a tissue does not count as holding it


def _measure(case: Case, settings: Settings) -> Sample:
    aligned = case.aligned
    step_mm = settings.get("slice_step_mm", STEP_MM)
    points_mm = aligned.brain.points_mm()
    low, high = points_mm.min(axis=0), points_mm.max(axis=0)
    size = np.array([SIDE, SIDE, max(1, int((high[2] - low[2]) / step_mm))])
    spacing_mm = np.array([1, 1, step_mm])
    origin_mm = (low + high) / 2 - (size - 1) * spacing_mm / 2
    grid = Grid(tuple(size.tolist()), tuple(spacing_mm.tolist()), tuple(origin_mm.tolist()))
    working = (
        inputs.compressed(aligned.scaled(name).standard()) * aligned.working_brain
        for name in CHANNELS
    )
    pictures = np.stack([resample(aligned.working_grid.image(each), grid) for each in working], 1)
    labels = regridded(case.segmentation.labels, case.segmentation.grid, grid)
    held = [(labels == value).sum(axis=(1, 2)) >= _FEWEST_PIXELS for value in LABELS.values()]
    arrays = {
        "pictures": pictures.astype(np.float16),
        "tissues": np.stack(held, axis=1),
        "height_mm": origin_mm[2] + step_mm * np.arange(size[2]),
    }
    return Sample(arrays=arrays)


SLICES = FeatureSet(_measure, CHANNELS, finish=lambda sample, settings: sample.arrays)
