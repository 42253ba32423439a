"""What went into a result, and what was inferred. It holds hashes, never names or paths."""

from typing import Generic, Literal, NotRequired, TypedDict, TypeVar

from GliomaGraderLib.core.vocabulary import Origin, Term

T = TypeVar("T")


class ValueSource(Term):
    """Where a value came from."""

    GIVEN = "given"
    DICOM_TAGS = "DICOM tags"
    STORED_WITH_DWI = "stored with the DWI"
    FILE_NAMES = "the files' names"
    FITTED = "fitted from the DWI"
    BRAIN_MEDIAN = "inferred from the median in the brain"
    LABEL_VALUES = "inferred from the values"
    HEADER = "inferred from the header"


class BrainSource(Term):
    STRIPPED_INPUT = "skull-stripped input"
    NETWORK = "network"
    THRESHOLD = "threshold"


class WhiteMatterSource(Term):
    DRAWN = "drawn"
    AUTOMATIC = "found automatically"
    NONE_FOUND = "none found"


class Sourced(TypedDict, Generic[T]):
    value: T | None
    source: ValueSource | None


class ModelRecord(TypedDict):
    name: str
    version: str | None
    target: str | None
    caveats: list[str] | None
    sha256: str
    variant: NotRequired[str]  # the one that gave the grade


class SeriesRecord(TypedDict):
    sha256: str
    identified_by: str  # ValueSource.GIVEN, or the evidence in words
    voxel_mm: list[float]
    used: bool
    moved_mm: float
    rotated_degrees: float
    philips_scaling: NotRequired[Literal["displayed", "precise"]]  # of DICOM series
    transform: NotRequired[Sourced[str]]  # of a NIfTI file whose qform and sform disagree
    unit: NotRequired[Sourced[str]]  # of the ADC
    b_values: NotRequired[Sourced[list[float]]]  # of the ADC


class MaskRecord(TypedDict):
    sha256: str
    labels: str  # how the segments' roles were decided
    labels_source: ValueSource
    transform: NotRequired[Sourced[str]]  # as for a series


class WhiteMatterRecord(TypedDict):
    source: WhiteMatterSource
    volume_ml: float
    adc: float | None


class Provenance(TypedDict):
    """Read back from a file, each `Term` in it is its plain word: compare with `==`, not `is`."""

    software: str
    model: ModelRecord
    reference_series: str
    series: dict[str, SeriesRecord]
    brain: BrainSource
    mask: MaskRecord | None
    segmentation: Origin | None
    reviewed: NotRequired[bool]  # a person corrected or accepted the outlines
    white_matter: WhiteMatterRecord | None
    age_years: Sourced[float]
    sex: Sourced[str]
    interval_s: Sourced[float]
    no_enhancement: bool
    treated: bool
    trust_series: bool
    trust_roi: NotRequired[bool]
    overridden_checks: NotRequired[list[str]]  # the reason that each gave against a grade
