"""What a cohort's labels ask of a model: its own classes, coarser ones, or IDH."""

from collections.abc import Sequence

import numpy as np

from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.models.card import ModelCard
from GliomaGraderLib.training import labels
from GliomaGraderLib.training.labels import HIGH, IDH, LOW


class Question:
    def __init__(self, card: ModelCard, answers: Sequence[str], column: str) -> None:
        """`answers` has each patient's class, as `read_labels` names it."""
        self._is_models_column = column == card.target
        asked = [labels.meaning(answer) for answer in answers]
        has_idh = card.variants[0].idh_graph is not None
        self.about_idh = has_idh and 2 * sum(key in IDH for key in asked) > len(asked)
        given = list(IDH) if self.about_idh else card.classes
        # The model's classes that count as one, because an answer does not tell them apart.
        self._groups = [[label] for label in given]
        for answer in labels.in_order(answers):
            if met := self._groups_met_by(answer):
                merged = [label for number in met for label in self._groups[number]]
                self._groups[met[0] : met[-1] + 1] = [merged]
        coarse = [not {LOW, HIGH}.isdisjoint(keys) for keys in (asked, map(labels.meaning, given))]
        self.takes_high_as_grade_4 = coarse[0] != coarse[1]
        if self.takes_high_as_grade_4 and coarse[0] and len(self._groups) == 2:
            self.classes = [LOW, HIGH]
        else:
            self.classes = [_name_of(group) for group in self._groups]
        self.ordered = labels.are_ordered(self.classes)

    def class_number(self, answer: str) -> int | None:
        """None for an answer that the model cannot give."""
        return next(iter(self._groups_met_by(answer)), None)

    def stated(self, graded: Sequence[Outcome]) -> Array:
        """For each patient, the probability of each of the `classes`."""
        if self.about_idh:
            mutant = np.array([each.idh["mutant_probability"] for each in graded if each.idh])
            return np.stack([1 - mutant, mutant], axis=1)
        given = [each.grade["probabilities"] for each in graded if each.grade]
        return np.array([[sum(map(own.__getitem__, g)) for g in self._groups] for own in given])

    def plausible(self, graded: Sequence[Outcome]) -> Array | None:
        if self.about_idh:
            return None
        kept = [set(map(str, each.grade["plausible"])) for each in graded if each.grade]
        return np.array([[not own.isdisjoint(group) for group in self._groups] for own in kept])

    def _groups_met_by(self, answer: str) -> list[int]:
        return [
            number
            for number, group in enumerate(self._groups)
            if any(self._overlap(answer, label) for label in group)
        ]

    def _overlap(self, answer: str, label: str) -> bool:
        """A code such as `mgmt=1` is no grade. Models of release 0.1.0 name it by its number."""
        if "=" in answer and ("=" in label or self._is_models_column):
            return answer.rpartition("=")[2] == label.rpartition("=")[2]
        return not labels.members(answer).isdisjoint(labels.members(label))


def _name_of(group: list[str]) -> str:
    if len(group) > 1 and labels.are_ordered(group):
        return f"{group[0][0]}-{group[-1][-1]}"
    return " or ".join(group)
