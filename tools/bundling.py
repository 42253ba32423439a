"""What the bundled grade models have in common."""

from msgspec.structs import replace

from GliomaGraderLib.models.card import Limits, ModelCard

# Those of the training patients.
LIMITS = Limits(youngest_years=18, untreated_only=True, whole_ml=(0.9, 500))


def as_bundled(card: ModelCard, name: str, *, data: str) -> ModelCard:
    """`data` credits the collections that the model learned from."""
    assert card.training is not None
    return replace(
        card,
        name=name,
        version="1",
        limits=LIMITS,
        training=replace(card.training, data=data),
        terms="For non-commercial research only.",
    )
