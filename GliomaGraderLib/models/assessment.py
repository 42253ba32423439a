"""What a model says about a patient: the grade, what it rests on, and IDH."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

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


Assessment = tuple[Grade, Idh | None]


@dataclass(frozen=True)
class _Opinion:
    table: Table
    probabilities: Array  # a row for each patient


def assess(model: Model, variant: Variant, table: Table, rival: Table | None = None) -> Assessment:
    """`rival` is the same patient by a second reading of the images, which may be the right one."""
    readings = [each for each in (table, rival) if each is not None]
    opinions = [_Opinion(each, model.class_probabilities(variant, each)) for each in readings]
    own = opinions[0]
    disputed = _claim(model.card, opinions[-1]) != _claim(model.card, own)
    [(grade, idh)] = _assessments(model, variant, opinions if disputed else [own])
    grade["drivers"] = _drivers(model, variant, own)
    if disputed:
        grade["conclusion"] = Conclusion.UNCERTAIN
        grade["track_record"] = None
        grade["notes"].insert(0, _dispute_note(model.card, opinions))
    return grade, idh


def assess_rows(model: Model, variant: Variant, table: Table) -> Iterator[Assessment]:
    """Many patients at once, one in each row, without their drivers."""
    probabilities = model.class_probabilities(variant, table, patients=_rows_of(table))
    return _assessments(model, variant, [_Opinion(table, probabilities)])


def _assessments(
    model: Model, variant: Variant, opinions: Sequence[_Opinion]
) -> Iterator[Assessment]:
    """For each patient, by the mean of the opinions."""
    card = model.card
    probabilities = np.mean([each.probabilities for each in opinions], axis=0)
    plausible = plausible_classes(probabilities, variant.plausible_from, card.ordered)
    for_idh = np.zeros(len(probabilities), bool)
    idhs: Sequence[Idh | None] = [None] * len(probabilities)
    if variant.idh_graph and card.wildtype_keeps_grade_4_from is not None:
        mutant = _mutant_probability(model, variant.idh_graph, variant.idh_inputs, opinions)
        idhs = _idhs(model, variant, opinions[0].table, mutant)
        plausible, for_idh = keeping_grade_4(
            plausible, probabilities, mutant, card.wildtype_keeps_grade_4_from
        )
    labels: list[int | str] = [int(c) if c.isdecimal() else c for c in card.classes]
    notes = [*_share_notes(card), *variant.notes]
    columns = (probabilities.argmax(axis=1), probabilities[:, -1], probabilities.round(7))
    for likeliest, highest, bars, kept, is_for_idh, idh in zip(
        *(each.tolist() for each in (*columns, plausible, for_idh)), idhs, strict=True
    ):
        conclusion = conclusion_of(highest) if card.concludes else None
        grade: Grade = {
            "conclusion": conclusion,
            "predicted": labels[likeliest],
            "probabilities": dict(zip(card.classes, bars, strict=True)),
            "plausible": list(compress(labels, kept)),
            "track_record": variant.track_record.get(conclusion) if conclusion else None,
            "drivers": [],
            "notes": notes.copy(),
        }
        if idh and is_for_idh:
            grade["notes"].append(_MAY_BE_GLIOBLASTOMA.format(1 - idh["mutant_probability"]))
        yield grade, idh


def _rows_of(table: Table) -> int:
    return len(next(iter(table.values())))


def _claim(card: ModelCard, opinion: _Opinion) -> Conclusion | int:
    """What the headline would say."""
    [probabilities] = opinion.probabilities
    return conclusion_of(probabilities[-1]) if card.concludes else int(probabilities.argmax())


def _share_notes(card: ModelCard) -> list[str]:
    if card.class_shares is None:
        return [_EQUAL_SHARES.format("grades" if card.ordered else "classes")]
    return []


def _dispute_note(card: ModelCard, opinions: Sequence[_Opinion]) -> str:
    label = card.classes[-1]
    title = f"grade {label}" if label.isdecimal() else label
    return _DISPUTED.format(title, *(each.probabilities[0, -1] for each in opinions))


def _mutant_probability(
    model: Model, graph: str, inputs: Sequence[str], opinions: Sequence[_Opinion]
) -> Array:
    """Given grade 4 and given a lower grade, weighted as the bars are, so that the two agree."""
    mutant = np.zeros(len(opinions[0].probabilities))
    for opinion in opinions:
        grade_4 = opinion.probabilities[:, -1]
        for is_grade_4, weight in ((0.0, 1 - grade_4), (1.0, grade_4)):
            table = {**opinion.table, IS_GRADE_4: np.full(_rows_of(opinion.table), is_grade_4)}
            mutant += weight * model.probabilities(graph, inputs, table, len(mutant))[:, 1]
    return np.asarray((mutant / len(opinions)).round(4))


def _idhs(model: Model, variant: Variant, table: Table, mutant: Array) -> list[Idh]:
    idhs: list[Idh] = [{"mutant_probability": each} for each in mutant.tolist()]
    if variant.idh_by_age_graph:
        by_age = model.probabilities(variant.idh_by_age_graph, ["age"], table, len(idhs))[:, 1]
        for idh, probability in zip(idhs, by_age.round(4).tolist(), strict=True):
            idh["by_age_alone"] = probability
    return idhs


def _drivers(model: Model, variant: Variant, opinion: _Opinion) -> list[Driver]:
    """How far each group of inputs moves the expected class from that of a typical value."""
    table = opinion.table
    ranks = np.arange(len(model.card.classes))
    rows = _rows_of(table)
    drivers: list[Driver] = []
    for title, typical in variant.typical.items():
        changed = {**table, **{name: np.full(rows, value) for name, value in typical.items()}}
        [shift] = opinion.probabilities - model.class_probabilities(variant, changed)
        first = next(iter(typical))
        value = describe(first, table[first][0], typical[first])
        drivers.append({"input": title, "value": value, "effect": round(float(ranks @ shift), 3)})
    return sorted(drivers, key=lambda driver: -abs(driver["effect"]))
