"""What a caller can ask for. The command line's options and a sheet's columns have these names."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import ADC_UNITS, RECIPES, SUFFICIENT_SERIES, VALIDATIONS

if TYPE_CHECKING:
    from GliomaGraderLib.core.drawing import Drawing
    from GliomaGraderLib.core.sources import DicomFiles, PathLike, Source

OLDEST_YEARS = 120  # above it, an age is a typing error or an anonymiser's birth date
LONGEST_INTERVAL_S = 4 * 3600  # beyond it, the T1 and the T1c are not of one visit


def check_age(age_years: float | None) -> None:
    if age_years is not None and not (math.isfinite(age_years) and 0 < age_years <= OLDEST_YEARS):
        raise InputError(
            f"An age of {age_years:g} years is impossible: it must be above 0 and at most "
            f"{OLDEST_YEARS}."
        )


def _plain_number(value: Any, name: str) -> float | None:
    if value is None:
        return None
    try:
        return int(value) if isinstance(value, Integral) else float(value)
    except (TypeError, ValueError):
        raise InputError(f"The {name} must be a number, not '{value}'.") from None


def _make_flags_plain(options: Images | Options) -> None:
    for each in fields(options):
        if each.default is False:
            object.__setattr__(options, each.name, bool(getattr(options, each.name)))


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
        _make_flags_plain(self)
        if self.dwi is not None and self.adc is not None:
            raise InputError("Give either a DWI or an ADC map, not both.")
        if self.adc_unit not in (None, *ADC_UNITS):
            raise InputError(f"The ADC unit '{self.adc_unit}' is none of {', '.join(ADC_UNITS)}.")

    @property
    def suffice(self) -> bool:
        """Whether a series is named in which an ROI can be measured."""
        return any(getattr(self, name) is not None for name in (*SUFFICIENT_SERIES, "dwi"))


@dataclass(frozen=True)
class Options:
    """Everything that can change without aligning the study again."""

    mask: Source | Drawing | None = None
    labels: str | None = None
    ignore_mask: bool = False  # segment automatically even if the folder holds a mask
    no_enhancement: bool = False
    trust_roi: bool = False
    interval: float | None = None  # seconds from the T1 to the T1c
    treated: bool = False
    id: str | None = None
    age: float | None = None
    sex: str | None = None
    model: PathLike | None = None

    def __post_init__(self) -> None:
        # numpy's and pandas' scalars are no JSON.
        for name in ("age", "interval"):
            object.__setattr__(self, name, _plain_number(getattr(self, name), name))
        _make_flags_plain(self)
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


IMAGE_KEYWORDS = tuple(each.name for each in fields(Images))
KEYWORDS = (*IMAGE_KEYWORDS, *(each.name for each in fields(Options)))


@dataclass(frozen=True)
class Request:
    """All that is asked about one study. In Slicer its images are nodes, until they are sent."""

    images: Images = field(default_factory=Images)
    options: Options = field(default_factory=Options)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Request:
        """From the keywords of `grade`. One that it does not have is a `TypeError`."""
        images = {name: value for name, value in keywords.items() if name in IMAGE_KEYWORDS}
        others = {name: value for name, value in keywords.items() if name not in IMAGE_KEYWORDS}
        return cls(Images(**images), Options(**others))

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Request:
        """From the `locals()` of a function that names each of these keywords, among others."""
        return cls.from_keywords({name: arguments[name] for name in KEYWORDS})

    def keywords(self) -> dict[str, Any]:
        """Those that are set."""
        every = vars(self.images) | vars(self.options)
        return {name: v for name, v in every.items() if v is not None and v is not False}

    def changed(self, **keywords: Any) -> Request:
        """None puts a keyword back to its default."""
        merged = self.keywords() | keywords
        return self.from_keywords({name: v for name, v in merged.items() if v is not None})


@dataclass(frozen=True)
class TrainingOptions:
    """How a model is trained. `train` describes each field."""

    target: str | None = None
    recipe: str = "gg-cad"
    validation: str = "quick"
    repeats: int = 3
    seed: int = 0
    cache: PathLike | None = None
    parameters: PathLike | None = None
    epochs: int = 4
    slice_step_mm: float = 12.0

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES or self.validation not in VALIDATIONS:
            raise InputError(
                f"The recipe must be one of {', '.join(RECIPES)}; the validation quick or paper."
            )
        if min(self.repeats, self.epochs) < 1 or not self.slice_step_mm >= 1 or self.seed < 0:
            raise InputError(
                "Repeats, epochs and the slice step must be at least 1, the seed at least 0."
            )

    @property
    def learns_tissues(self) -> bool:
        """The tissues in each slice, rather than a column of the sheet."""
        return self.recipe == "cnn-svm"

    @property
    def extra(self) -> str:
        """The optional dependencies that the recipe needs."""
        return "cnn" if self.learns_tissues else "train"

    @property
    def as_in_paper(self) -> bool:
        return self.validation == "paper"


@dataclass(frozen=True)
class Workers:
    """Where a cohort's cases run: so many at once here, or on a Dask cluster."""

    jobs: int | None = None
    scheduler: str | None = None
