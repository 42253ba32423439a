"""The two feature sets whose intensity scale is learned from the training cohort."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask, bounding_box
from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES, LABELS, Role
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
from GliomaGraderLib.features.standard import RegionRadiomics
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.networks.inputs import TUMOUR_SPACING_MM
from GliomaGraderLib.preprocessing import intensity
from GliomaGraderLib.preprocessing.bias import n4_corrected

_Z_BIN_WIDTH = 0.1
_Z_LIMIT = 15
_SMALLEST_REGION_ML = 0.1  # about 30 voxels of the working grid; fewer form no zones
_NOT_IN_GLSZM_PAPER = ("Normalized", "Entropy")


def _corrected(case: Case, names: Sequence[str], region: Mask) -> Sample:
    """The region's bias-corrected voxels and the brain's histogram, on the working grid."""
    aligned = case.aligned
    grid = aligned.working_grid
    brain = aligned.working_brain
    mask = mask_on(case, region, grid)
    arrays: dict[str, Array] = {"mask": mask[bounding_box(mask)]}
    for name in set(names) & set(aligned.images):
        values = n4_corrected(np.nan_to_num(aligned.sampled(name, grid)), brain, grid)
        arrays[name] = values[mask]
        arrays[f"{name}_landmarks"] = intensity.landmarks(values[brain & (values != 0)])
    return Sample(arrays=arrays)


def _learn(scale: Callable[[Sequence[Array]], Array], samples: Sequence[Sample]) -> dict[str, Any]:
    shared = [name for name in ANATOMICAL_SERIES if all(name in s.arrays for s in samples)]
    return {
        "scales": {n: scale([s.arrays[f"{n}_landmarks"] for s in samples]).tolist() for n in shared}
    }


def _normalised(
    sample: Sample, settings: Settings, apply: Callable[..., Array]
) -> dict[str, Array]:
    return {
        name: apply(sample.arrays[name], sample.arrays[f"{name}_landmarks"], np.array(scale))
        for name, scale in settings["scales"].items()
        if name in sample.arrays
    }


def _radiomics(mask: Mask) -> RegionRadiomics:
    return RegionRadiomics(mask, Grid(mask.shape[::-1], (TUMOUR_SPACING_MM,) * 3, (0, 0, 0)))


def _corrected_with_shape(case: Case, settings: Settings) -> Sample:
    arrays = _corrected(case, ANATOMICAL_SERIES, case.segmentation.outline).arrays
    return Sample(one_row(_radiomics(arrays["mask"]).shape), arrays)


def _chen(sample: Sample, settings: Settings) -> Columns:
    region = _radiomics(sample.arrays["mask"])
    features: dict[str, float] = {}
    for name, values in _normalised(sample, settings, intensity.histogram_matched).items():
        found = region.of_voxels(values.clip(-_Z_LIMIT, _Z_LIMIT), _Z_BIN_WIDTH)
        features |= {f"{name}_{key}": value for key, value in found.items()}
    return sample.columns | one_row(features)


def glszm_features(levels: Array, mask: Mask) -> statistics.Features:
    """`levels` are those of the mask's voxels."""
    zones = texture.Texture(texture.Region(mask), levels).zones()
    found = statistics.size_features(zones, "glszm")
    return {name: value for name, value in found.items() if not name.endswith(_NOT_IN_GLSZM_PAPER)}


def _glszm(sample: Sample, settings: Settings) -> Columns:
    features: dict[str, float] = {}
    for name, levels in _normalised(sample, settings, intensity.nyul_normalised).items():
        features |= {
            f"{name}_glszm_{k}": v for k, v in glszm_features(levels, sample.arrays["mask"]).items()
        }
    return one_row(features) | sample.columns


def _non_enhancing_core(case: Case) -> Mask:
    region = case.segmentation.labels == LABELS[Role.NON_ENHANCING]
    return (
        region
        if case.segmentation.ml(region) >= _SMALLEST_REGION_ML
        else tumour_without_oedema(case)
    )


# Chen et al. 2018: N4, histogram matching and z-score, then the standard features.
CHEN = FeatureSet(
    _corrected_with_shape,
    ("t1c", "flair"),
    partial(_learn, intensity.learn_reference_histogram),
    _chen,
    needs_enhancement=False,
)
# Suárez-García et al. 2020: N4 and Nyúl, then 13 zone features on T1c and on T2.
GLSZM = FeatureSet(
    lambda case, _: _corrected(case, ("t1c", "t2"), _non_enhancing_core(case)),
    ("t1c",),
    partial(_learn, intensity.learn_nyul_scale),
    _glszm,
)
