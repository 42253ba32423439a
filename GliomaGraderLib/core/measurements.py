"""What is measured in a region, as the result holds it. What is unknown is None."""

from typing import Literal, TypedDict


class Diameters(TypedDict):
    longest_mm: float | None
    perpendicular_mm: float | None


class Histogram(TypedDict):
    bin_width: int  # bins start at 0; the last one also holds everything above it
    counts: list[int]


class AdcStatistics(TypedDict):
    mean: float | None
    median: float | None
    sd: float | None
    p5: float | None
    p10: float | None
    p25: float | None
    p75: float | None
    p90: float | None
    ratio_to_white_matter: float | None
    valid_fraction: float | None
    histogram: Histogram | None


class WashIn(TypedDict):
    slope_per_s: float
    times_s: list[float]
    relative: list[float]


class Enhancement(TypedDict):
    relative: float | None
    slope_per_s: float | None
    wash_in: WashIn | None


class Measurements(TypedDict):
    volume_ml: float | None
    side: str | None
    lesions: int | None
    diameters: Diameters
    adc: AdcStatistics
    enhancement: Enhancement


class Size(TypedDict):
    """Extents along the scan's own axes."""

    anteroposterior_mm: float
    transverse_mm: float
    craniocaudal_mm: float


class Reach(TypedDict):
    """What a region reaches. None where it is too close to call."""

    deep_nuclei: bool | None
    callosum: bool | None
    ventricle: bool | None
    across_midline: bool | None


class Lesion(TypedDict):
    measured_on: Literal["enhancing", "whole"]  # the region of which this is a separate part
    side: str | None
    lobes: dict[str, float] | None
    volume_ml: float
    size: Size
    diameters: Diameters
    measurable: bool  # by RANO
    callipers_mm: list[list[list[float]]]  # LPS; the two ends of each diameter


class HotSpot(TypedDict):
    """The round ROI with the lowest mean ADC."""

    mean: float
    centre_mm: list[float]  # LPS
    diameter_mm: float


class Findings(TypedDict):
    """Of the tumour as a whole."""

    summary: str | None
    main_lobe: str | None
    lobes: dict[str, float] | None  # the tumour's share in each
    size: Size | None  # of the largest connected abnormality
    reach: Reach | None
    core_reach: Reach | None
    hardly_enhances: bool | None
    necrotic_share: float | None  # with cysts
    lesions: list[Lesion] | None  # the main one first
    adc_hot_spot: HotSpot | None
    adc_median_ratio: float | None  # over the opposite hemisphere
    adc_p10_ratio: float | None
    mismatch_fraction: float | None
    disputed_centre_mm: list[float] | None  # LPS; where the images disagree about enhancement
