"""The 1,099 features of GG-CAD (Alksas et al. 2022), or 999 without diffusion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, resample, voxels
from GliomaGraderLib.features import statistics, texture
from GliomaGraderLib.features.feature_set import (
    Columns,
    FeatureSet,
    Sample,
    Settings,
    mask_on,
    one_row,
    tumour_without_oedema,
)
from GliomaGraderLib.features.hog import hog, resized_roi
from GliomaGraderLib.features.statistics import Features
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.enhancement import relative_enhancement

# All scans are brought to one resolution, so that texture does not measure the file.
SPACING_MM = 2.0
_SMOOTHNESS_MM = 1.6  # Gaussian sigma, the scan's own included
_OWN_SIGMA_PER_SPACING = 0.42
_BRIGHTEST = 4.0  # times white matter, where 8-bit files saturate
_LEVELS = 256
# The paper's neighbours lie within the root of 2 mm, which on its scans is that many voxels.
NEIGHBOUR_MM = round(SPACING_MM * 2**0.5, 2)
_NEIGHBOUR_MM_IF_UNSTATED = 1.42  # of models whose card does not hold it
_ADC_POINTS = np.linspace(40, 4000, 100)
_GLCM = {
    "Contrast": "Contrast",
    "Dissimilarity": "DifferenceAverage",
    "Homogeneity": "Idm",
    "ASM": "JointEnergy",
    "Correlation": "Correlation",
}
_NOT_IN_PAPER = ("Normalized", "Variance")


def appearance(
    values: Array, mask: Mask, spacing_kji: Sequence[float], neighbour_mm: float = NEIGHBOUR_MM
) -> Features:
    """One series' 288 HOG, 26 histogram, 6 GLCM and 12 GLRLM features."""
    inside = values[mask].astype(float)
    levels = texture.levels_of_count(inside, _LEVELS)
    histogram = np.bincount(levels, minlength=_LEVELS + 1)
    first = statistics.first_order(inside, histogram, 1.0)
    features = {f"hog_{n:03}": value for n, value in enumerate(hog(resized_roi(values, mask)))}
    features |= {
        f"histogram_{n}": first[n] for n in ("Mean", "Variance", "Skewness", "Kurtosis", "Entropy")
    }
    cumulative = histogram.cumsum() / len(levels)
    features |= {
        f"histogram_cdf{n}": cumulative[round(_LEVELS * (n + 0.5) / 10)] for n in range(10)
    }
    features |= {
        f"histogram_p{10 * n}": v for n, v in enumerate(np.percentile(inside, range(0, 101, 10)))
    }
    near = [
        offset
        for offset in texture.OFFSETS_3D
        if offset in ((0, 0, 1), (0, 1, 0))
        or np.linalg.norm(np.multiply(offset, spacing_kji)) <= neighbour_mm
    ]
    grey = texture.Texture(texture.Region(mask, near), levels)
    counts = grey.cooccurrences().sum(axis=0)
    if not counts.any():
        counts = np.diag(grey.histogram[grey.present])
    pairs = statistics.cooccurrence(counts[None], grey.present, with_mcc=False)
    features |= {f"glcm_{name}": pairs[standard] for name, standard in _GLCM.items()}
    features["glcm_Energy"] = np.sqrt(pairs["JointEnergy"])
    along_axes = texture.Texture(texture.Region(mask, [(0, 0, 1), (0, 1, 0), (1, 0, 0)]), levels)
    if not len((runs := along_axes.runs()).counts):
        runs = texture.Sizes.of(levels, np.ones_like(levels))
    pooled = statistics.size_features(runs.pooled(), "glrlm")
    return features | {f"glrlm_{n}": v for n, v in pooled.items() if not n.endswith(_NOT_IN_PAPER)}


def block_of(column: str) -> str:
    """The title of the paper's feature block that holds the column."""
    series = column.split("_")[0]
    if series in ("adc", "enhancement"):
        return "ADC and enhancement"
    title = {"t1": "T1", "t1c": "T1c", "flair": "FLAIR"}.get(series, series)
    return f"{title} {'texture' if is_texture(column) else 'appearance'}"


def is_texture(column: str) -> bool:
    series, family = column.split("_")[:2]
    return series not in ("adc", "enhancement") and family not in ("hog", "volume")


def _common_resolution(case: Case, name: str, grid: Grid) -> Array:
    image = case.aligned.images[name]
    own = Grid.of(image)
    box = own.box_around(grid.corners_mm(), margin_mm=4 * _SMOOTHNESS_MM)
    steps_mm = np.array(own.spacing_mm[::-1])
    sigmas_mm = np.sqrt(np.maximum(_SMOOTHNESS_MM**2 - (_OWN_SIGMA_PER_SPACING * steps_mm) ** 2, 0))
    scaled = np.minimum(voxels(image)[box] / case.white_matter.levels.get(name, np.nan), _BRIGHTEST)
    return resample(
        own.cropped(box).image(ndimage.gaussian_filter(scaled, sigmas_mm / steps_mm)), grid
    )


def _measure(case: Case, settings: Settings) -> Sample:
    source = case.segmentation.grid
    core = tumour_without_oedema(case)
    whole = case.masks["whole"]
    grid = Grid.around(source.points_mm(np.argwhere(whole)), SPACING_MM)
    neighbour_mm = settings.get("neighbour_mm", _NEIGHBOUR_MM_IF_UNSTATED)
    features: dict[str, float | None] = {}
    for name, mask in (("flair", whole), ("t1", core), ("t1c", core)):
        if name in case.white_matter.levels:
            values = _common_resolution(case, name, grid)
            found = appearance(values, mask_on(case, mask, grid), grid.spacing_mm, neighbour_mm)
            features |= {f"{name}_{key}": value for key, value in found.items()}
        if name != "t1":
            features[f"{name}_volume_ml"] = case.segmentation.ml(mask)
    if "adc" in case.aligned.images:
        adc = resample(case.aligned.images["adc"], source, nearest=True)[core]
        if (valid := np.sort(adc[adc > 0])).size:
            shares = np.searchsorted(valid, _ADC_POINTS, side="right") / valid.size
            features |= {f"adc_cdf{n:02}": share for n, share in enumerate(shares)}
    t1, t1c = (case.aligned.sampled(name, source)[core] for name in ("t1", "t1c"))
    features["enhancement_relative"] = relative = relative_enhancement(t1, t1c, case.white_matter)
    if relative is not None and case.interval_s:
        features["enhancement_slope"] = relative / case.interval_s
    return Sample(one_row(features))


def _available(samples: Sequence[Sample]) -> dict[str, Any]:
    return {"timed": all("enhancement_slope" in sample.columns for sample in samples)}


def _finish(sample: Sample, settings: Settings) -> Columns:
    unused = "enhancement_relative" if settings["timed"] else "enhancement_slope"
    return {name: values for name, values in sample.columns.items() if name != unused}


GG_CAD = FeatureSet(
    _measure,
    ("t1", "t1c", "flair"),
    finish=_finish,
    available=_available,
    current={"neighbour_mm": NEIGHBOUR_MM},
)
