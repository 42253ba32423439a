"""What a model says about one patient: the grade, what it rests on, and IDH."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.result import Driver, Grade, Idh
from GliomaGraderLib.core.vocabulary import Conclusion
from GliomaGraderLib.features.volume_terms import describe
from GliomaGraderLib.models.card import ModelCard, Variant
from GliomaGraderLib.models.conclusion import conclusion_of
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.models.plausibility import keeping_grade_4, plausible_classes
from GliomaGraderLib.models.table import IS_GRADE_4, Table

_EQUAL_SHARES = (
    "This model treats all {} as equally common, so it overstates the rare ones. Train it again "
    "for probabilities at their real shares."
)
_MAY_BE_GLIOBLASTOMA = (
    "Grade 4 is not ruled out: IDH-wildtype has a probability of {:.0%}, and under WHO 2021 "
    "many such tumours are glioblastomas even without enhancement."
)
_DISPUTED = (
    "The outline and the images disagree about enhancement: the probability of {} is {:.0%} by "
    "the outline and {:.0%} by the images. The bars show the mean of the two."
)


@dataclass(frozen=True)
class _Opinion:
    table: Table
    probabilities: Array
    conclusion: Conclusion | None

    @property
    def claim(self) -> object:
        """What the headline would say."""
        return self.conclusion or int(self.probabilities.argmax())


def assess(
    model: Model, variant: Variant, table: Table, rival: Table | None = None
) -> tuple[Grade, Idh | None]:
    """`rival` is the same patient by a second reading of the images, which may be the right one."""
    card = model.card
    opinions = [_opinion(model, variant, each) for each in (table, rival) if each is not None]
    own = opinions[0]
    disputed = opinions[-1].claim != own.claim
    opinions = opinions if disputed else [own]
    probabilities = np.mean([each.probabilities for each in opinions], axis=0)
    plausible = plausible_classes(probabilities, variant.plausible_from, card.ordered)
    notes = [*_share_notes(card), *variant.notes]
    if disputed:
        notes.append(_dispute_note(card, opinions))
    idh = _idh(model, variant, opinions)
    if idh and card.wildtype_keeps_grade_4_from is not None:
        mutant = idh["mutant_probability"]
        plausible, for_idh = keeping_grade_4(
            plausible, probabilities, mutant, card.wildtype_keeps_grade_4_from
        )
        if for_idh:
            notes.append(_MAY_BE_GLIOBLASTOMA.format(1 - mutant))
    labels: list[int | str] = [int(c) if c.isdecimal() else c for c in card.classes]
    grade: Grade = {
        "conclusion": Conclusion.UNCERTAIN if disputed else own.conclusion,
        "predicted": labels[int(probabilities.argmax())],
        "probabilities": dict(zip(card.classes, probabilities.round(7).tolist(), strict=True)),
        "plausible": [label for label, kept in zip(labels, plausible, strict=True) if kept],
        "track_record": None,
        "drivers": _drivers(model, variant, own),
        "notes": notes,
    }
    if not disputed and own.conclusion in variant.track_record:
        grade["track_record"] = variant.track_record[own.conclusion]
    return grade, idh


def _opinion(model: Model, variant: Variant, table: Table) -> _Opinion:
    probabilities = model.class_probabilities(variant, table)
    conclusion = conclusion_of(probabilities[-1]) if model.card.concludes else None
    return _Opinion(table, probabilities, conclusion)


def _share_notes(card: ModelCard) -> list[str]:
    if card.class_shares is None:
        return [_EQUAL_SHARES.format("grades" if card.ordered else "classes")]
    return []


def _dispute_note(card: ModelCard, opinions: Sequence[_Opinion]) -> str:
    label = card.classes[-1]
    title = f"grade {label}" if label.isdecimal() else label
    return _DISPUTED.format(title, *(each.probabilities[-1] for each in opinions))


def _idh(model: Model, variant: Variant, opinions: Sequence[_Opinion]) -> Idh | None:
    """Given grade 4 and given a lower grade, weighted as the bars are, so that the two agree."""
    if not variant.idh_graph:
        return None
    mutant = 0.0
    for opinion in opinions:
        grade_4 = opinion.probabilities[-1]
        for is_grade_4, weight in ((0.0, 1 - grade_4), (1.0, grade_4)):
            table = {**opinion.table, IS_GRADE_4: np.array([is_grade_4])}
            given = model.probabilities(variant.idh_graph, variant.idh_inputs, table)[1]
            mutant += float(weight * given) / len(opinions)
    idh: Idh = {"mutant_probability": round(mutant, 4)}
    if variant.idh_by_age_graph:
        by_age = model.probabilities(variant.idh_by_age_graph, ["age"], opinions[0].table)[1]
        idh["by_age_alone"] = round(float(by_age), 4)
    return idh


def _drivers(model: Model, variant: Variant, opinion: _Opinion) -> list[Driver]:
    """How far each group of inputs moves the expected class from that of a typical value."""
    table = opinion.table
    ranks = np.arange(len(opinion.probabilities))
    rows = len(next(iter(table.values())))
    drivers: list[Driver] = []
    for title, typical in variant.typical.items():
        changed = {**table, **{name: np.full(rows, value) for name, value in typical.items()}}
        if_typical = model.class_probabilities(variant, changed)
        effect = float(ranks @ (opinion.probabilities - if_typical))
        first = next(iter(typical))
        value = describe(first, table[first][0], typical[first])
        drivers.append({"input": title, "value": value, "effect": round(effect, 3)})
    return sorted(drivers, key=lambda driver: -abs(driver["effect"]))
