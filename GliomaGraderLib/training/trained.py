"""What training gives, before any of it is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.models.card import FORMAT, ModelCard, Training, Variant
from GliomaGraderLib.training.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class TrainedModel:
    card: ModelCard
    graphs: dict[str, bytes]  # by file name
    metrics: Metrics
    truth: Array
    held_out: Array  # probabilities, each from a model that never saw that patient
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # rows, by file name
    notes: list[str] = field(default_factory=list)


def new_card(
    *,
    recipe: str,
    method: str,
    target: str,
    classes: list[str],
    ordered: bool,
    feature_set: str,
    required_series: Iterable[str],
    preprocessing: dict[str, Any],
    variants: list[Variant],
    training: Training,
    validation: Metrics,
    caveats: list[str],
    class_shares: list[float] | None = None,
    wildtype_keeps_grade_4_from: float | None = None,
) -> ModelCard:
    """The card of a model that was trained today. Every card begins here."""
    return ModelCard(
        format=FORMAT,
        name=f"{recipe} (own cohort)",
        version=str(date.today()),
        software=__version__,
        terms="Those of the training data.",
        recipe=recipe,
        method=method,
        target=target,
        classes=classes,
        class_shares=class_shares,
        ordered=ordered,
        feature_set=feature_set,
        required_series=list(required_series),
        preprocessing=preprocessing,
        variants=variants,
        training=training,
        validation=validation,
        caveats=caveats,
        wildtype_keeps_grade_4_from=wildtype_keeps_grade_4_from,
    )
