"""A model for a site whose patients have the grades in other shares."""

import math
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.io.paths import check_writable, staged
from GliomaGraderLib.models.card import CARD, card_bytes
from GliomaGraderLib.models.model import Model


def localise(
    shares: Mapping[int | str, float], *, out: PathLike, model: PathLike | None = None
) -> Path:
    """Write a copy of a model whose probabilities follow a site's own shares of the classes.

    Args:
        shares: For each class, how common it is among the site's patients: counts or percentages.
        out: A folder for the copy. Give it as `model` wherever a grade is made.
        model: A trained model's folder, or "gg-cad". By default, the bundled grade model.

    Returns:
        The folder.

    Raises:
        InputError: The shares do not name each class once with a positive number, the model
            cannot be read, or `out` cannot be written or holds a model already.

    Example:
        >>> folder = localise({2: 25, 3: 20, 4: 55}, out="our-model")
        >>> result = grade("study", model=folder)
    """
    original = Model(model)
    card = original.card
    stated = {str(label): float(share) for label, share in shares.items()}
    if card.names_tissues:
        raise InputError(f"The model {model} names tissues, which have no shares.")
    if sorted(stated) != sorted(card.classes) or not all(0 < s < math.inf for s in stated.values()):
        raise InputError(f"Give a positive share for each of {', '.join(card.classes)}.")
    folder = Path(out)
    if (folder / CARD).exists():
        raise InputError(f"{folder} holds a model already: choose another folder.")
    check_writable(folder)
    fractions = [stated[label] / sum(stated.values()) for label in card.classes]
    listed = ", ".join(f"{c}: {f:.0%}" for c, f in zip(card.classes, fractions, strict=True))
    note = f"The probabilities are for the shares that this site stated ({listed})."
    # The counts of past patients were taken at the original shares.
    variants = [replace(v, track_record={}, notes=[*v.notes, note]) for v in card.variants]
    own = replace(
        card, name=f"{card.name}, site's shares", class_shares=fractions, variants=variants
    )
    with staged(folder) as scratch:
        for name, content in {CARD: card_bytes(own), **original.graphs}.items():
            (scratch / Path(name).name).write_bytes(content)
    return folder
