"""The 107 standard features of every series in the whole, core and enhancing regions."""

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded, resample, voxels
from GliomaGraderLib.core.vocabulary import DEFAULT_BIN_WIDTH
from GliomaGraderLib.features.feature_set import FeatureSet, Sample, Settings, mask_on, one_row
from GliomaGraderLib.features.normalisations import WHITE_MATTER_LEVEL, Z_SCALE
from GliomaGraderLib.features.standard import RegionRadiomics
from GliomaGraderLib.io.volumes import check_size
from GliomaGraderLib.measurements.case import Case

REGIONS = ("whole", "core", "enhancing")
FEWEST_VOXELS = 27  # one voxel with all its neighbours
LEAST_SHARE_MEASURED = 0.9  # of a region; a series that has values for less says too little of it


def _measure(case: Case, settings: Settings) -> Sample:
    """Without settings: on the segmentation's own grid, in the scanner's units."""
    spacing_mm = settings.get("resample_mm")
    grid = _isotropic(case, spacing_mm) if spacing_mm else case.segmentation.grid
    # ADC is often scanned as a slab, and need only cover the tumour.
    usable = {*case.evidence.review.usable, "adc"} - {"dynamic"}
    images = {
        name: _normalised(case, name, _values(case, name, grid), settings.get("normalisation"))
        for name in case.aligned.images
        if name in usable
    }
    bins = (settings.get("bin_width", DEFAULT_BIN_WIDTH), settings.get("bin_count"))
    per_slice = settings.get("per_slice", False)
    features: dict[str, float] = {}
    for name, mask in _masks(case, grid).items():
        region = RegionRadiomics(mask, grid, per_slice=per_slice)
        for series, values in images.items():
            measured = mask & np.isfinite(values)
            if measured.sum() < LEAST_SHARE_MEASURED * mask.sum():
                continue
            is_whole = np.array_equal(measured, mask)
            part = region if is_whole else RegionRadiomics(measured, grid, per_slice=per_slice)
            found = region.shape | part.of(values, *bins)
            features |= {f"{series}_{name}_{key}": value for key, value in found.items()}
    return Sample(one_row(features))


def _isotropic(case: Case, spacing_mm: float) -> Grid:
    """Through the centres of the voxels, so that an image of that spacing keeps its values."""
    own = case.segmentation.grid
    centres = Grid.around(own.points_mm(np.argwhere(case.masks["whole"])), spacing_mm)
    grid = centres.covering(own.corners_mm())
    check_size(f"Resampling to {spacing_mm:g} mm", grid.size)
    return grid


def _masks(case: Case, grid: Grid) -> dict[str, Mask]:
    masks = {name: mask_on(case, case.masks[name], grid) for name in REGIONS if name in case.masks}
    return {name: mask for name, mask in masks.items() if mask.sum() >= FEWEST_VOXELS}


def _values(case: Case, name: str, grid: Grid) -> Array:
    """NaN where nothing was measured."""
    image = case.aligned.images[name]
    if name == "adc":
        adc = voxels(image)
        return resample(Grid.of(image).image(np.where(adc > 0, adc, np.nan)), grid, outside=np.nan)
    return case.aligned.sampled(name, grid)


def _normalised(case: Case, name: str, values: Array, normalisation: str | None) -> Array:
    if name == "adc" or normalisation in (None, "none"):
        return values
    if normalisation == "white-matter":
        return WHITE_MATTER_LEVEL * values / case.white_matter.levels.get(name, np.nan)
    image = case.aligned.images[name]
    own = Grid.of(image)
    tumour = regridded(case.masks["whole"], case.segmentation.grid, own)
    normal = voxels(image)[case.aligned.brain.on(own) & ~tumour].astype(float)
    return np.asarray(Z_SCALE * (values - normal.mean()) / normal.std())


RADIOMICS = FeatureSet(_measure, (), needs_enhancement=False)
