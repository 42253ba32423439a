"""What is measured in a region, as the result holds it. What is unknown is None."""

from typing import TypedDict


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


class Findings(TypedDict):
    """Of the tumour as a whole."""

    main_lobe: str | None
    lobes: dict[str, float] | None  # the tumour's share in each
    adc_median_ratio: float | None  # over the opposite hemisphere
    adc_p10_ratio: float | None
    disputed_centre_mm: list[float] | None  # LPS; where the images disagree about enhancement
