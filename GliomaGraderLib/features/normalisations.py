"""The intensity scales of a cohort's radiomics, as its settings file states them."""

# Both give a tumour some tens of grey levels at the default bin width.
Z_SCALE = 100
WHITE_MATTER_LEVEL = 1000
NORMALISATIONS = {
    "z-score": f"{Z_SCALE} times the z-score within the brain outside the tumour, for each series",
    "white-matter": f"each series scaled so that normal white matter is {WHITE_MATTER_LEVEL}",
    "none": "the scanner's units",
}
DEFAULT_NORMALISATION = "z-score"
DEFAULT_SPACING_MM = 1.0
