"""The published methods, and the default model's own."""

from GliomaGraderLib.training.fitting import Recipe


def recipe(name: str) -> Recipe:
    """Each is imported at its first use, with the learning library that it needs."""
    match name:
        case "gg-cad":
            from GliomaGraderLib.training.recipes.gg_cad import RECIPE
        case "adc-forest":
            from GliomaGraderLib.training.recipes.adc_forest import RECIPE
        case "radiomics-boost":
            from GliomaGraderLib.training.recipes.radiomics_boost import RECIPE
        case "glszm-linear":
            from GliomaGraderLib.training.recipes.glszm_linear import RECIPE
        case "volumes":
            from GliomaGraderLib.training.recipes.volume_regression import RECIPE
        case _:
            raise KeyError(name)
    return RECIPE
