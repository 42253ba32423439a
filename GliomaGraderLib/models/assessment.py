"""What a model says about one patient: the grade, what it rests on, and IDH."""

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.result import Driver, Grade, Idh
from GliomaGraderLib.features.volume_terms import describe
from GliomaGraderLib.models.card import Variant
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.models.plausibility import keeping_grade_4, plausible_classes
from GliomaGraderLib.models.table import Table

_EQUAL_PRIORS = "The probabilities take the {} as equally likely beforehand."
_MAY_BE_GLIOBLASTOMA = (
    "Grade 4 is not ruled out: IDH-wildtype has a probability of {:.0%}, and under WHO 2021 "
    "many such tumours are glioblastomas even without enhancement."
)


def assess(model: Model, variant: Variant, table: Table) -> tuple[Grade, Idh | None]:
    card = model.card
    probabilities = model.probabilities(variant.graph, variant.inputs, table)
    plausible = plausible_classes(probabilities, variant.plausible_from, card.ordered)
    notes = [_EQUAL_PRIORS.format("grades" if card.classes[0].isdecimal() else "classes")]
    idh: Idh | None = None
    if variant.idh_graph and card.wildtype_keeps_grade_4_from is not None:
        mutant = float(model.probabilities(variant.idh_graph, variant.idh_inputs, table)[1])
        idh = {"mutant_probability": round(mutant, 4)}
        plausible, for_idh = keeping_grade_4(
            plausible, probabilities, mutant, card.wildtype_keeps_grade_4_from
        )
        if for_idh:
            notes.append(_MAY_BE_GLIOBLASTOMA.format(1 - mutant))
    labels: list[int | str] = [int(c) if c.isdecimal() else c for c in card.classes]
    grade: Grade = {
        "predicted": labels[int(probabilities.argmax())],
        "probabilities": dict(zip(card.classes, probabilities.round(7).tolist(), strict=True)),
        "plausible": [label for label, kept in zip(labels, plausible, strict=True) if kept],
        "drivers": _drivers(model, variant, table, probabilities),
        "notes": notes,
    }
    return grade, idh


def _drivers(model: Model, variant: Variant, table: Table, actual: Array) -> list[Driver]:
    """How far each group of inputs moves the expected class from that of a typical value."""
    ranks = np.arange(len(actual))
    rows = len(next(iter(table.values())))
    drivers: list[Driver] = []
    for title, typical in variant.typical.items():
        changed = {**table, **{name: np.full(rows, value) for name, value in typical.items()}}
        if_typical = model.probabilities(variant.graph, variant.inputs, changed)
        effect = float(ranks @ (actual - if_typical))
        first = next(iter(typical))
        value = describe(first, table[first][0], typical[first]) if len(typical) == 1 else None
        drivers.append({"input": title, "value": value, "effect": round(effect, 3)})
    return sorted(drivers, key=lambda driver: -abs(driver["effect"]))
