"""The 16 features per ADC slice of Vijithananda et al. 2023."""

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded, voxels
from GliomaGraderLib.features import statistics, texture
from GliomaGraderLib.features.feature_set import FeatureSet, Sample, Settings, tumour_without_oedema
from GliomaGraderLib.features.statistics import Features
from GliomaGraderLib.measurements.case import Case

_BIN_WIDTH = 50  # ADC is physical, so a level means the same in every patient
_HIGHEST_ADC = 4000
_FEWEST_PIXELS = 9  # one pixel with all its neighbours
# The matrices are symmetric, so the paper's two means are equal, as are its two variances.
_GLCM = {
    "mean1": "JointAverage",
    "mean2": "JointAverage",
    "variance1": "SumSquares",
    "variance2": "SumSquares",
    "energy": "JointEnergy",
    "entropy": "JointEntropy",
    "contrast": "Contrast",
    "homogeneity": "Idm",
    "correlation": "Correlation",
    "prominence": "ClusterProminence",
    "shade": "ClusterShade",
}


def slice_features(adc: Array, mask: Mask) -> Features | None:
    """The 14 that come from the image; None for too small a patch."""
    values = adc[mask].astype(float)
    if values.size < _FEWEST_PIXELS:
        return None
    levels = np.minimum(values, _HIGHEST_ADC) // _BIN_WIDTH + 1
    grey = texture.Texture(texture.Region(mask[None], texture.OFFSETS_IN_PLANE), levels)
    if not len(pairs := grey.cooccurrences()):
        return None
    first = statistics.first_order(values, grey.histogram, 1.0)
    glcm = statistics.cooccurrence(pairs, grey.present, with_mcc=False)
    moments = {f"adc_{name.lower()}": first[name] for name in ("Mean", "Skewness", "Kurtosis")}
    return moments | {f"adc_glcm_{name}": glcm[standard] for name, standard in _GLCM.items()}


def _measure(case: Case, settings: Settings) -> Sample:
    image = case.aligned.images["adc"]
    own = Grid.of(image)
    box = own.box_around(case.segmentation.grid.corners_mm())
    adc = voxels(image)[box]
    tumour = regridded(tumour_without_oedema(case), case.segmentation.grid, own.cropped(box))
    mask = tumour & (adc > 0)
    rows = list(filter(None, map(slice_features, adc, mask)))
    if not rows:
        raise InputError(
            f"The tumour covers fewer than {_FEWEST_PIXELS} pixels of every ADC slice."
        )
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    patient = {"age": case.age_years, "sex": case.sex and float(case.sex == "M")}
    return Sample(columns | {n: np.full(len(rows), v) for n, v in patient.items() if v is not None})


ADC_SLICES = FeatureSet(_measure, ("adc",), needs_enhancement=False)
