"""What a caller can ask for. The command line's options and a sheet's columns have these names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import ADC_UNITS

if TYPE_CHECKING:
    from GliomaGraderLib.core.drawing import Drawing
    from GliomaGraderLib.core.sources import DicomFiles, PathLike, Source

OLDEST_YEARS = 120
LONGEST_INTERVAL_S = 4 * 3600


@dataclass(frozen=True)
class Images:
    """Everything that decides the aligned study. A named series overrides the folder's."""

    folder: PathLike | DicomFiles | None = None
    t1: Source | None = None
    t1c: Source | None = None
    t2: Source | None = None
    flair: Source | None = None
    dwi: Source | Sequence[Source] | None = None
    b_values: Sequence[float] | None = None
    adc: Source | None = None
    adc_unit: str | None = None
    dynamic: Source | None = None
    frame_times: Sequence[float] | None = None  # seconds: one a frame, or the one between frames
    no_registration: bool = False
    trust_series: bool = False

    def __post_init__(self) -> None:
        if self.dwi is not None and self.adc is not None:
            raise InputError("Give either a DWI or an ADC map, not both.")
        if self.adc_unit not in (None, *ADC_UNITS):
            raise InputError(f"The ADC unit '{self.adc_unit}' is none of {', '.join(ADC_UNITS)}.")


@dataclass(frozen=True)
class Options:
    """Everything that can change without aligning the study again."""

    mask: Source | Drawing | None = None
    labels: str | None = None
    ignore_mask: bool = False  # segment automatically even if the folder holds a mask
    no_enhancement: bool = False
    interval: float | None = None  # seconds from the T1 to the T1c
    treated: bool = False
    id: str | None = None
    age: float | None = None
    sex: str | None = None
    model: PathLike | None = None

    def __post_init__(self) -> None:
        check_age(self.age)
        if self.interval is not None and not 0 < self.interval <= LONGEST_INTERVAL_S:
            raise InputError(
                f"An interval of {self.interval:g} s is impossible: it must be above 0 and at "
                f"most {LONGEST_INTERVAL_S}."
            )
        if self.sex not in (None, "F", "M"):
            raise InputError(f"The sex must be F or M, not '{self.sex}'.")

    @property
    def uses_folder_mask(self) -> bool:
        return self.mask is None and not self.ignore_mask


def check_age(age_years: float | None) -> None:
    if age_years is not None and not (math.isfinite(age_years) and 0 < age_years <= OLDEST_YEARS):
        raise InputError(
            f"An age of {age_years:g} years is impossible: it must be above 0 and at most "
            f"{OLDEST_YEARS}."
        )


def split_keywords(keywords: dict[str, Any]) -> tuple[Images, Options]:
    image_names = {field.name for field in fields(Images)}
    return (
        Images(**{name: value for name, value in keywords.items() if name in image_names}),
        Options(**{name: value for name, value in keywords.items() if name not in image_names}),
    )
