"""The 107 standard features of every series in the whole, core and enhancing regions."""

from GliomaGraderLib.core.geometry import resample
from GliomaGraderLib.features.feature_set import FeatureSet, Sample, Settings, one_row
from GliomaGraderLib.features.standard import RegionRadiomics
from GliomaGraderLib.measurements.case import Case

_FEWEST_VOXELS = 27  # one voxel with all its neighbours


def _measure(case: Case, settings: Settings) -> Sample:
    grid = case.segmentation.grid
    images = {
        n: resample(image, grid) for n, image in case.aligned.images.items() if n != "dynamic"
    }
    features: dict[str, float] = {}
    for name in ("whole", "core", "enhancing"):
        if name in case.masks and case.masks[name].sum() >= _FEWEST_VOXELS:
            region = RegionRadiomics(case.masks[name], grid)
            for series, values in images.items():
                found = region.shape | region.of(values)
                features |= {f"{series}_{name}_{key}": value for key, value in found.items()}
    return Sample(one_row(features))


RADIOMICS = FeatureSet(_measure, (), needs_enhancement=False)
