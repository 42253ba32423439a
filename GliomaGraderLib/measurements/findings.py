"""What is found about the tumour as a whole."""

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Mask, regridded, resample
from GliomaGraderLib.core.measurements import Findings, Measurements
from GliomaGraderLib.measurements import location
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation

_TUMOUR_MARGIN_VOXELS = 2  # of 3 mm
_FLUID_PERCENTILE = 80  # the brightest fifth of a hemisphere's ADC is fluid
_LEAST_REFERENCE_ML = 50


def findings_of(segmentation: Segmentation, whole: Measurements, evidence: Evidence) -> Findings:
    points_mm = location.sample_mm(segmentation.outline, segmentation.grid)
    lobes = (
        location.lobe_shares(points_mm, evidence.anatomy) if evidence.aligned.shows_brain else None
    )
    reference = _opposite_hemisphere_adc(segmentation, points_mm, evidence)

    def ratio(adc: float | None) -> float | None:
        return round(adc / reference, 3) if adc and reference else None

    return {
        "main_lobe": max(lobes, key=lobes.__getitem__) if lobes else None,
        "lobes": lobes,
        "adc_median_ratio": ratio(whole["adc"]["median"]),
        "adc_p10_ratio": ratio(whole["adc"]["p10"]),
        "disputed_centre_mm": None,
    }


def _opposite_hemisphere_adc(
    segmentation: Segmentation, tumour_mm: Array, evidence: Evidence
) -> float | None:
    """The median outside the tumour and without fluid, in the hemisphere with less of it."""
    aligned = evidence.aligned
    if "adc" not in aligned.images or not aligned.shows_brain:
        return None
    grid = aligned.brain.grid
    tumour = regridded(segmentation.outline, segmentation.grid, grid)
    normal: Mask = aligned.brain.mask & ~ndimage.binary_dilation(
        tumour, iterations=_TUMOUR_MARGIN_VOXELS
    )
    tumour_is_left = evidence.anatomy.is_left(tumour_mm).mean() > 0.5
    opposite = evidence.anatomy.is_left(grid.points_mm(np.argwhere(normal))) != tumour_is_left
    values = resample(aligned.images["adc"], grid, nearest=True)[normal][opposite]
    values = values[values > 0]
    if values.size * grid.voxel_ml < _LEAST_REFERENCE_ML:
        return None
    return float(np.median(values[values <= np.percentile(values, _FLUID_PERCENTILE)]))
