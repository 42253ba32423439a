"""Names that the library, the command line and the panel share. Imports nothing heavy."""

from collections.abc import Callable
from enum import StrEnum
from typing import TypeAlias

# Called with the fraction done and what is happening now.
Progress: TypeAlias = Callable[[float, str], None]
Colour: TypeAlias = tuple[float, float, float]  # red, green and blue, from 0 to 1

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
SUFFICIENT_SERIES = ("t1c", "flair", "adc")  # any one of them is enough to measure an ROI
# The first that a study has is its reference: all others are aligned to it.
REFERENCE_ORDER = (*SUFFICIENT_SERIES, "t1", "t2")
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
VALIDATIONS = ("quick", "paper")
FEATURE_SETS = ("radiomics", "gg-cad", "adc-slices", "glszm", "volumes")
STORED_FEATURE_SETS = (*FEATURE_SETS, "chen", "slices")  # these two exist inside models only
DEFAULT_BIN_WIDTH = 25.0  # as in pyradiomics
BUNDLED_MODELS = ("default", "gg-cad")
RESEARCH_USE = "For research use only. Not a medical device."


class Term(StrEnum):
    """A word of a fixed list. It compares, prints and is stored as that word."""

    __repr__ = str.__repr__


class Status(Term):
    GRADED = "graded"
    NOT_GRADED = "not_graded"  # measured, as far as possible
    FAILED = "failed"  # in a cohort: refused or crashed, so there is no result

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Conclusion(Term):
    """What the headline says."""

    GRADE_4 = "grade_4"
    LOWER_GRADE = "lower_grade"
    UNCERTAIN = "uncertain"


class Origin(Term):
    """Who outlined the tumour."""

    AUTOMATIC = "automatic"
    DRAWN = "drawn"
    COMPLETED = "drawn, with parts found automatically"
    CORRECTED = "drawn, with the roles of its parts corrected from the images"


class Role(Term):
    """What a segment means. Where tumour segments overlap, the earlier role wins."""

    ENHANCING = "enhancing"
    NON_ENHANCING = "non_enhancing"
    TUMOUR = "tumour"  # an outline whose parts are still to be found
    OEDEMA = "oedema"  # or tumour that does not enhance: the images cannot tell which
    REFERENCE = "reference"
    OTHER = "other"


TUMOUR_ROLES = (Role.ENHANCING, Role.NON_ENHANCING, Role.TUMOUR, Role.OEDEMA)
ROLE_TITLES = {
    Role.ENHANCING: "Enhancing tumour",
    Role.NON_ENHANCING: "Non-enhancing core",
    Role.TUMOUR: "Tumour outline",
    Role.OEDEMA: "Non-enhancing FLAIR abnormality",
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
REGION_COLOURS = {
    "whole": COLOURS[Role.OEDEMA],
    "core": COLOURS[Role.NON_ENHANCING],
    "solid": (0.20, 0.85, 0.50),
    "enhancing": COLOURS[Role.ENHANCING],
}
HOT_SPOT_COLOUR = (1.0, 0.35, 0.9)

# Segment tags, which Slicer keeps in scenes and in .seg.nrrd files.
ROLE_TAG = "GliomaGrader.Role"
COMPLETE_TAG = "GliomaGrader.Made"  # part of our own complete segmentation
GUESSED_TAG = "GliomaGrader.Guessed"  # its role was inferred from its label value
FOUND_TAG = "GliomaGrader.Found"  # added by us to the user's segmentation
CORRECTED_TAG = "GliomaGrader.Corrected"  # its role was corrected from the images
AUTOMATIC_TAG = "GliomaGrader.Automatic"  # holds the fingerprint of the outlines as we made them
REVIEWED_TAG = "GliomaGrader.Reviewed"  # a person has accepted the outlines


def silent(fraction: float, activity: str) -> None:
    """The default `Progress`."""
