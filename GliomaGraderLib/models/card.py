"""A model's `card.json`: what the model needs, what it gives, and how well it did.

Stored cards must keep opening, so a field that is added needs a default.
"""

import json
import math
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.result import TrackRecord
from GliomaGraderLib.core.vocabulary import SERIES_TITLES, STORED_FEATURE_SETS
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.models.card_settings import check_settings

FORMAT = 1
CARD = "card.json"
ADULT_YEARS = 18


class Limits(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The patients that a model knows. Outside them there is no grade.

    Unless its card says otherwise, a model knows untreated adults only.
    """

    youngest_years: float = ADULT_YEARS
    untreated_only: bool = True
    whole_ml: tuple[float, float] | None = None

    def exceeded(
        self, age_years: float | None, whole_ml: float | None, *, treated: bool
    ) -> str | None:
        """The reason, if the patient is outside them."""
        if treated and self.untreated_only:
            return "The tumour is marked as treated, and the model knows untreated tumours only."
        if age_years is not None and age_years < self.youngest_years:
            return f"The model knows patients of {self.youngest_years:g} years and over only."
        if whole_ml is None or self.whole_ml is None:
            return None
        low_ml, high_ml = self.whole_ml
        if low_ml <= whole_ml <= high_ml:
            return None
        return (
            f"The tumour ({whole_ml:.1f} mL) is outside the model's {low_ml:g} to {high_ml:g} mL."
        )


class Variant(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One way to predict, for the patients who have all of its inputs."""

    name: str
    graph: str
    inputs: list[str]
    required_series: list[str] = []  # beyond those of the card
    idh_graph: str | None = None
    idh_inputs: list[str] = []
    idh_by_age_graph: str | None = None
    plausible_from: list[float] = []  # for each class; below it, the class is ruled out
    track_record: dict[str, TrackRecord] = {}  # by conclusion
    notes: list[str] = []  # said with each grade
    typical: dict[str, dict[str, float]] = {}  # by the title of each group of inputs

    def __post_init__(self) -> None:
        if not (self.inputs and self.graph):
            raise ValueError("a variant has no inputs or graph")
        if self.idh_graph and not self.idh_inputs:
            raise ValueError("a variant has no inputs for its IDH graph")
        if not all(0 <= threshold <= 1 for threshold in self.plausible_from):
            raise ValueError("a threshold is no probability")
        for values in self.typical.values():
            if not (values and values.keys() <= {*self.inputs, *measured_inputs(self.inputs)}):
                raise ValueError("a variant's typical values are not those of its inputs")
            volumes_ml = [
                value for name, value in values.items() if name in ("whole_ml", "enhancing_ml")
            ]
            if not all(map(math.isfinite, values.values())) or min(volumes_ml, default=0) < 0:
                raise ValueError("a typical value is impossible")


class Training(Struct, frozen=True, kw_only=True, omit_defaults=True):
    patients: dict[str, int] | int  # in each class; or in all, for a model of tissues
    slices: int | None = None
    epochs: int | None = None
    data: str | None = None  # the credit that the data asks for


class ModelCard(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    name: str
    version: str | None = None
    recipe: str | None = None
    target: str | None = None
    software: str | None = None
    classes: list[str]
    # How common each class is. The graphs take them as equally common, and so does a card without.
    class_shares: list[float] | None = None
    grade_4_class: str = "4"
    ordered: bool
    required_series: list[str]
    limits: Limits = Limits()
    feature_set: str
    preprocessing: dict[str, Any]  # the feature set's own settings
    variants: list[Variant]  # the best first
    wildtype_keeps_grade_4_from: float | None = None  # a probability of IDH-wildtype
    method: str | None = None
    training: Training | None = None
    validation: dict[str, Any] = {}  # figures for people to read; prediction uses none
    caveats: list[str] = []
    terms: str | None = None

    def __post_init__(self) -> None:
        known = self.feature_set in STORED_FEATURE_SETS
        if not (known and self.name and self.classes and self.variants):
            raise ValueError("it names no known feature set, classes or graph")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("it names a class twice")
        check_settings(self.feature_set, self.preprocessing)
        required = [*self.required_series, *(n for v in self.variants for n in v.required_series)]
        if not set(required) <= set(SERIES_TITLES):
            raise ValueError("it requires an unknown series")
        for variant in self.variants:
            if not self.names_tissues and len(variant.plausible_from) != len(self.classes):
                raise ValueError("a variant lacks a threshold for each class")
            if variant.idh_graph and self.wildtype_keeps_grade_4_from is None:
                raise ValueError("it has an IDH graph but no wildtype_keeps_grade_4_from")
        shares = self.class_shares
        if shares is not None and (
            len(shares) != len(self.classes) or not all(0 < share < math.inf for share in shares)
        ):
            raise ValueError("its class_shares are not one positive number for each class")

    @property
    def concludes(self) -> bool:
        """Whether its highest class is grade 4, which a conclusion is about."""
        return self.classes[-1] == self.grade_4_class

    @property
    def names_tissues(self) -> bool:
        """Whether the classes are the tissues in a slice, rather than those of a patient."""
        return self.feature_set == "slices"

    @property
    def graphs(self) -> list[str]:
        names = (
            name
            for each in self.variants
            for name in (each.graph, each.idh_graph, each.idh_by_age_graph)
        )
        return sorted(set(filter(None, names)))


class _Header(Struct):
    format: int


def card_bytes(card: ModelCard) -> bytes:
    return msgspec.json.format(msgspec.json.encode(card), indent=1) + b"\n"


def parse_card(text: bytes, folder: Path) -> ModelCard:
    """The card, checked. `folder` names the model in errors."""
    try:
        stored = json.loads(text)
        if msgspec.convert(stored, _Header).format == FORMAT:
            return msgspec.convert(stored, ModelCard)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"The card of the model {folder} is damaged ({error}).") from error
    raise InputError(f"The model {folder} has a format that needs a newer GliomaGrader.")
