"""What a cohort's labels ask of a model: its own classes, low against high grade, or IDH."""

from collections.abc import Sequence

from GliomaGraderLib.core.result import Grade, Idh
from GliomaGraderLib.models.card import ModelCard
from GliomaGraderLib.training import labels

_IDH = ("wildtype", "mutant")
_LOW_AND_HIGH = {"low", "high"}


class Question:
    def __init__(self, card: ModelCard, cells: Sequence[str]) -> None:
        asked = {labels.meaning(cell) for cell in cells}
        self.about_idh = asked <= set(_IDH) and card.variants[0].idh_graph is not None
        # For the meaning of each answer, the model's classes that count as it.
        self._groups = {labels.meaning(label): [label] for label in card.classes}
        self.classes = card.classes
        if self.about_idh:
            self._groups = {answer: [] for answer in _IDH}
            self.classes = list(self._groups)
        elif asked <= _LOW_AND_HIGH and card.ordered and "4" in self._groups:
            self._groups = {"low": [c for c in card.classes if c != "4"], "high": ["4"]}
            self.classes = list(self._groups)
        self.low_against_high = set(self._groups) == _LOW_AND_HIGH

    def class_number(self, cell: str) -> int | None:
        """None for a label that the model cannot give."""
        answer = labels.meaning(cell)
        if self.low_against_high and answer in ("1", "2", "3", "4"):
            answer = "high" if answer == "4" else "low"
        return list(self._groups).index(answer) if answer in self._groups else None

    def probabilities(self, grade: Grade, idh: Idh | None) -> list[float]:
        if self.about_idh:
            assert idh is not None
            return [1 - idh["mutant_probability"], idh["mutant_probability"]]
        return [
            sum(grade["probabilities"][label] for label in group) for group in self._groups.values()
        ]

    def plausible(self, grade: Grade) -> list[bool]:
        kept = set(map(str, grade["plausible"]))
        return [not kept.isdisjoint(group) for group in self._groups.values()]
