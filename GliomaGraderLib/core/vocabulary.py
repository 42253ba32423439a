"""Names that the library, the command line and the panel share. Imports nothing heavy."""

from collections.abc import Callable
from enum import StrEnum
from typing import TypeAlias

# Called with the fraction done and what is happening now.
Progress: TypeAlias = Callable[[float, str], None]

SERIES_TITLES = {
    "t1": "T1",
    "t1c": "T1c",
    "t2": "T2",
    "flair": "FLAIR",
    "dwi": "DWI",
    "adc": "ADC",
    "dynamic": "Dynamic contrast",
}
ANATOMICAL_SERIES = ("t1", "t1c", "t2", "flair")
REGION_TITLES = {
    "whole": "Whole tumour",
    "core": "Core",
    "solid": "Solid",
    "enhancing": "Enhancing",
}

# Unit name: factor to 10^-6 mm²/s.
ADC_UNITS = {
    "m2/s": 1e12,
    "mm2/s": 1e6,
    "1e-3": 1e3,
    "1e-4": 1e2,
    "1e-5": 1e1,
    "1e-6": 1.0,
    "1e-7": 1e-1,
    "1e-8": 1e-2,
    "1e-9": 1e-3,
}
ADC_UNIT_TEXT = "10⁻⁶ mm²/s"

RECIPES = ("gg-cad", "adc-forest", "radiomics-boost", "glszm-linear", "cnn-svm", "volumes")
FEATURE_SETS = ("radiomics", "gg-cad", "adc-slices", "glszm", "volumes")
BUNDLED_MODELS = ("default", "gg-cad")
OUTPUT_IMAGES = ("segmentation.seg.nrrd", "adc.nrrd", "enhancement.nrrd", "segmentation.dcm")
RESEARCH_USE = "For research use only. Not a medical device."


class Role(StrEnum):
    """What a segment means. Where tumour segments overlap, the earlier role wins."""

    ENHANCING = "enhancing"
    NON_ENHANCING = "non_enhancing"
    TUMOUR = "tumour"  # an outline whose parts are still to be found
    OEDEMA = "oedema"
    REFERENCE = "reference"
    OTHER = "other"


TUMOUR_ROLES = (Role.ENHANCING, Role.NON_ENHANCING, Role.TUMOUR, Role.OEDEMA)
ROLE_TITLES = {
    Role.ENHANCING: "Enhancing tumour",
    Role.NON_ENHANCING: "Non-enhancing core",
    Role.TUMOUR: "Tumour outline",
    Role.OEDEMA: "Oedema",
    Role.REFERENCE: "Normal white matter",
    Role.OTHER: "Measure only",
}
# The label values of every segmentation that we write.
LABELS = {Role.NON_ENHANCING: 1, Role.OEDEMA: 2, Role.ENHANCING: 3}
COLOURS = {
    Role.NON_ENHANCING: (0.34, 0.71, 0.91),
    Role.OEDEMA: (0.94, 0.89, 0.26),
    Role.ENHANCING: (0.90, 0.30, 0.15),
}

# Segment tags, which Slicer keeps in scenes and in .seg.nrrd files.
ROLE_TAG = "GliomaGrader.Role"
MADE_TAG = "GliomaGrader.Made"  # part of our own complete segmentation
FOUND_TAG = "GliomaGrader.Found"  # added by us to the user's segmentation


def silent(fraction: float, activity: str) -> None:
    """The default `Progress`."""
