"""The feature sets, by the names that model cards store."""

from GliomaGraderLib.features.feature_set import FeatureSet


def feature_set(name: str) -> FeatureSet:
    """Each is imported at its first use: the default model needs no texture code."""
    match name:
        case "volumes":
            from GliomaGraderLib.features.volume_set import VOLUMES

            return VOLUMES
        case "radiomics":
            from GliomaGraderLib.features.by_region import RADIOMICS

            return RADIOMICS
        case "gg-cad":
            from GliomaGraderLib.features.gg_cad import GG_CAD

            return GG_CAD
        case "adc-slices":
            from GliomaGraderLib.features.adc_slices import ADC_SLICES

            return ADC_SLICES
        case "chen":
            from GliomaGraderLib.features.normalised import CHEN

            return CHEN
        case "glszm":
            from GliomaGraderLib.features.normalised import GLSZM

            return GLSZM
        case "slices":
            from GliomaGraderLib.features.slices import SLICES

            return SLICES
    raise KeyError(name)
