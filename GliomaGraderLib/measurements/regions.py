"""The four regions of a tumour, and what is measured in each."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, bounding_box, resample
from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.measurements import location, size
from GliomaGraderLib.measurements.adc import adc_statistics
from GliomaGraderLib.measurements.enhancement import relative_enhancement, wash_in
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation

FLUID_ADC = 2400  # between solid tumour and free water, which has 3000
_FLUID_FLAIR = 0.7  # of white matter; FLAIR suppresses fluid, and tumour is brighter
# A cyst that holds protein is not suppressed, but is still nearly as dark on T1 as the ventricles.
_CYST_FLAIR = 1.1  # of white matter
_CYST_T1 = 0.2  # of the way from the ventricles to white matter
_RIM_GAP_MM = 2.0  # closed from each side, so that a thin or broken rim still encloses


def unmeasured() -> Measurements:
    return {
        "volume_ml": None,
        "side": None,
        "lesions": None,
        "diameters": {"longest_mm": None, "perpendicular_mm": None},
        "adc": adc_statistics(None, None),
        "enhancement": {"relative": None, "slope_per_s": None, "wash_in": None},
    }


class Sampler:
    """The series on the grid of some masks."""

    def __init__(self, evidence: Evidence, grid: Grid, white: WhiteMatter) -> None:
        self.aligned = aligned = evidence.aligned
        self.evidence = evidence
        self.grid = grid
        self.white = white
        self.values: dict[str, Array] = {
            name: resample(aligned.images[name], grid, outside=np.nan)
            for name in ("t1", "t1c", "flair")
            if name in aligned.images
        }
        if "adc" in aligned.images:
            # The scanner's own values: interpolation would narrow the histogram.
            self.values["adc"] = resample(aligned.images["adc"], grid, nearest=True)

    def measure(
        self, masks: Mapping[str, Mask], interval_s: float | None
    ) -> dict[str, Measurements]:
        curves = self._curves(masks)
        measured: dict[str, Measurements] = {}
        for name, mask in masks.items():
            inside = {series: values[mask] for series, values in self.values.items()}
            relative = None
            if {"t1", "t1c"} <= set(inside):
                relative = relative_enhancement(inside["t1"], inside["t1c"], self.white)
            slope = (
                None if relative is None or interval_s is None else round(relative / interval_s, 8)
            )
            times_s = self.aligned.study.series["dynamic"].times_s if curves.get(name) else ()
            measured[name] = {
                "volume_ml": round(int(np.count_nonzero(mask)) * self.grid.voxel_ml, 3),
                "side": location.side(location.sample_mm(mask, self.grid), self.evidence.anatomy),
                "lesions": size.lesion_count(mask, self.grid),
                "diameters": size.axial_diameters(mask, self.grid),
                "adc": adc_statistics(inside.get("adc"), self.white.levels.get("adc")),
                "enhancement": {
                    "relative": None if relative is None else round(relative, 6),
                    "slope_per_s": slope,
                    "wash_in": wash_in(curves[name], times_s) if times_s else None,
                },
            }
        return measured

    def _curves(self, masks: Mapping[str, Mask]) -> dict[str, list[float]]:
        if "dynamic" not in self.aligned.images:
            return {}
        curves: dict[str, list[float]] = {name: [] for name, mask in masks.items() if mask.any()}
        for frame in self.aligned.study.series["dynamic"].frames:
            values = resample(self.aligned.placed("dynamic", frame), self.grid, outside=np.nan)
            for name, curve in curves.items():
                curve.append(float(values[masks[name]].mean(dtype=float)))
        return curves


def tumour_regions(segmentation: Segmentation, sampler: Sampler) -> dict[str, Mask]:
    """Those of whole, core, solid and enhancing that are known."""
    enhancing = segmentation.enhancing
    regions = {"whole": segmentation.outline}
    if segmentation.core_known:
        regions["core"] = segmentation.core
    fluid = _cyst(sampler) | _enclosed(enhancing, sampler.grid)
    regions["solid"] = enhancing | (segmentation.tumour & ~fluid)
    if segmentation.enhancement_known:
        regions["enhancing"] = enhancing
    return regions


def _cyst(sampler: Sampler) -> Mask:
    values, levels = sampler.values, sampler.white.levels
    cyst = np.zeros(sampler.grid.shape, bool)
    if "adc" in values:
        cyst |= values["adc"] > FLUID_ADC
    if "flair" not in levels:
        return cyst
    flair = values["flair"] / levels["flair"]
    cyst |= flair < _FLUID_FLAIR
    t1 = next((name for name in ("t1", "t1c") if name in levels), None)
    if t1 and (ventricles := sampler.evidence.ventricle_level(t1)) is not None:
        is_dark = values[t1] < ventricles + _CYST_T1 * (levels[t1] - ventricles)
        cyst |= is_dark & (flair < _CYST_FLAIR)
    return cyst


def _enclosed(rim: Mask, grid: Grid) -> Mask:
    """Necrosis: what the enhancing rim, with small gaps closed, surrounds in any plane."""
    enclosed = np.zeros_like(rim)
    if rim.any():
        box = bounding_box(rim)
        enclosed[box] = _closed_and_filled(rim[box], grid)
    return enclosed


def _closed_and_filled(rim: Mask, grid: Grid) -> Mask:
    reach = np.round(_RIM_GAP_MM / np.array(grid.spacing_mm[::-1])).astype(int)
    window = 2 * reach + 1
    padding = [(n + 1, n + 1) for n in reach]
    thick = ndimage.maximum_filter(np.pad(rim, padding), window)
    filled = thick.copy()
    for axis in range(3):
        filled |= _holes_in_planes(thick, axis)
    inner = tuple(slice(n + 1, -n - 1) for n in reach)
    return np.asarray(ndimage.minimum_filter(filled, window)[inner])


def _holes_in_planes(mask: Mask, axis: int) -> Array:
    in_plane = ndimage.generate_binary_structure(3, 1)
    np.moveaxis(in_plane, axis, 0)[[0, 2]] = False
    background, _ = ndimage.label(~mask, in_plane)
    # The padding makes each plane's first corner a part of the outside.
    corner = tuple(slice(None) if other == axis else slice(1) for other in range(3))
    return np.asarray(background != background[corner])
