"""What the bundled grade models have in common."""

from msgspec.structs import replace

from GliomaGraderLib.models.card import Limits, ModelCard

# Those of the training patients, who were untreated adults.
LIMITS = Limits(whole_ml=(0.9, 500))


def as_bundled(card: ModelCard, name: str, *, data: str) -> ModelCard:
    """`data` credits the collections that the model learned from."""
    assert card.training is not None
    return replace(
        card,
        name=name,
        version="2",
        limits=LIMITS,
        training=replace(card.training, data=data),
        terms="For non-commercial research only; share alike (CC BY-NC-SA 4.0).",
    )
