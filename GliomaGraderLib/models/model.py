"""A model: a folder with a JSON card and ONNX graphs. Nothing in it is executed or unpickled."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import BUNDLED_MODELS
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.models.card import CARD, Variant, parse_card
from GliomaGraderLib.models.table import Table, at_shares, known_columns, matrix, mean_probabilities
from GliomaGraderLib.networks.runtime import open_graph

WEIGHTS = Path(__file__).with_name("weights")


class Model:
    def __init__(self, source: PathLike | None = None) -> None:
        """`source` is a model's folder, its card, or the name of a bundled model."""
        self.folder = _folder_of(source)
        text = self._read(CARD)
        self.card = parse_card(text, self.folder)
        self.graphs = {name: self._read(name) for name in self.card.graphs}
        self.hash = hashlib.sha256(b"".join([text, *self.graphs.values()])).hexdigest()
        self._opened: dict[str, Any] = {}

    def variant_for(self, table: Table) -> Variant | None:
        """The first variant, and so the best, all of whose inputs are known."""
        known = set(known_columns(table))
        return next((each for each in self.card.variants if known.issuperset(each.inputs)), None)

    def lacking(self, known: Collection[str]) -> list[str]:
        """The measurements that are still needed, by the variant that needs the fewest."""
        needed = (measured_inputs(variant.inputs) for variant in self.card.variants)
        return min(([name for name in each if name not in known] for each in needed), key=len)

    def class_probabilities(self, variant: Variant, table: Table, patients: int = 1) -> Array:
        equal = self.probabilities(variant.graph, variant.inputs, table, patients)
        if equal.shape[1] != len(self.card.classes):
            raise self._misfit(variant.graph)
        return equal if self.card.class_shares is None else at_shares(equal, self.card.class_shares)

    def probabilities(
        self, graph: str, inputs: Sequence[str], table: Table, patients: int
    ) -> Array:
        """A row for each patient, from a table in which all have equally many rows."""
        try:
            rows = matrix(table, inputs)
        except KeyError as error:
            raise self._misfit(graph) from error
        of_rows = self.run(graph, rows)
        if of_rows.ndim != 2 or len(of_rows) != len(rows):
            raise self._misfit(graph)
        return mean_probabilities(of_rows.reshape(patients, -1, of_rows.shape[1]))

    def run(self, graph: str, inputs: Array) -> Array:
        try:
            if graph not in self._opened:
                self._opened[graph] = open_graph(self.graphs[graph])
            output: Array = self._opened[graph].run(["probabilities"], {"inputs": inputs})[0]
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise self._misfit(graph) from error
        return output

    def _misfit(self, graph: str) -> InputError:
        return InputError(f"{self.folder / graph} is damaged or does not fit its card.")

    def _read(self, name: str) -> bytes:
        path = self.folder / Path(name).name  # a card cannot point outside its folder
        try:
            return path.read_bytes()
        except (OSError, ValueError) as error:
            raise InputError(f"{self.folder} is not a model: {path} cannot be read.") from error


def _folder_of(source: PathLike | None) -> Path:
    path = Path(source or "default")
    if source is None or (str(source) in BUNDLED_MODELS and not (path / CARD).is_file()):
        return WEIGHTS / path.name
    return path.parent if path.name == CARD else path
