"""A model: a folder with a JSON card and ONNX graphs. Nothing in it is executed or unpickled."""

import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.result import Driver, Grade, Idh
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import BUNDLED_MODELS, FEATURE_SETS, SERIES_TITLES
from GliomaGraderLib.features.volume_terms import derived_columns, describe
from GliomaGraderLib.networks.runtime import open_graph

FORMAT = 1
CARD = "card.json"
Table = Mapping[str, Array]  # columns: one row for a patient, or one for each slice

_EQUAL_PRIORS = "The probabilities take the {} as equally likely beforehand."
_MAY_BE_GLIOBLASTOMA = (
    "Grade 4 is not ruled out: IDH-wildtype has a probability of {:.0%}, and under WHO 2021 "
    "many such tumours are glioblastomas even without enhancement."
)


class Model:
    def __init__(self, source: PathLike | None = None) -> None:
        """`source` is a model's folder, its card, or the name of a bundled model."""
        folder = Path(source or "default")
        if source is None or (str(source) in BUNDLED_MODELS and not (folder / CARD).is_file()):
            folder = Path(str(files("GliomaGraderLib") / "models" / "weights" / folder.name))
        self.folder = folder.parent if folder.name == CARD else folder
        try:
            text = (self.folder / CARD).read_bytes()
            self.card: dict[str, Any] = json.loads(text)
            if self.card["format"] != FORMAT:
                raise InputError(
                    f"The model {folder} has a format that needs a newer GliomaGrader."
                )
            self._check_card()
            names = {
                v[key] for v in self.card["variants"] for key in ("graph", "idh_graph") if key in v
            }
            self._content = {
                name: (self.folder / Path(name).name).read_bytes() for name in sorted(names)
            }
        except InputError:
            raise
        except OSError as error:
            raise InputError(
                f"{folder} is not a model: {error.filename} cannot be read."
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"The card of the model {folder} is damaged ({error}).") from error
        self.hash = hashlib.sha256(b"".join([text, *self._content.values()])).hexdigest()
        self._graphs: dict[str, Any] = {}

    def _check_card(self) -> None:
        card = self.card
        known = card["feature_set"] in (*FEATURE_SETS, "chen", "slices")
        if not (known and card["name"] and card["classes"] and card["variants"]):
            raise ValueError("it names no known feature set, classes or graph")
        if not set(card["required_series"]) <= set(SERIES_TITLES):
            raise ValueError("it requires an unknown series")
        if not all(variant["inputs"] and variant["graph"] for variant in card["variants"]):
            raise ValueError("a variant has no inputs or graph")

    @property
    def classes(self) -> list[str]:
        return list(self.card["classes"])

    def out_of_range(
        self, age_years: float | None, whole_ml: float | None, *, treated: bool = False
    ) -> str | None:
        limits = self.card.get("limits", {})
        if treated and limits.get("untreated_only"):
            return "The tumour is marked as treated, and the model knows untreated tumours only."
        if age_years is not None and age_years < limits.get("youngest_years", 0):
            return f"The model knows patients of {limits['youngest_years']:g} years and over only."
        low_ml, high_ml = limits.get("whole_ml", (0, np.inf))
        if whole_ml is not None and not low_ml <= whole_ml <= high_ml:
            return (
                f"The tumour ({whole_ml:.1f} mL) is outside the model's {low_ml:g} to "
                f"{high_ml:g} mL."
            )
        return None

    def variant(self, table: Table) -> dict[str, Any] | None:
        """The first variant, and so the best, all of whose inputs are known."""
        columns = derived_columns(table)
        return next((v for v in self.card["variants"] if not _lacking(v, columns)), None)

    def lacking(self, table: Table) -> list[str]:
        return _lacking(self.card["variants"][-1], derived_columns(table))

    def run(self, graph: str, inputs: Array) -> Array:
        try:
            if graph not in self._graphs:
                self._graphs[graph] = open_graph(self._content[graph])
            output: Array = self._graphs[graph].run(["probabilities"], {"inputs": inputs})[0]
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(
                f"{self.folder / graph} is damaged or does not fit its card."
            ) from error
        return output

    def probabilities(self, variant: Mapping[str, Any], table: Table, prefix: str = "") -> Array:
        """The patient's probabilities: the mean over the table's rows."""
        columns = derived_columns(table)
        inputs = np.stack([columns[name] for name in variant[f"{prefix}inputs"]], axis=1)
        mean = self.run(variant[f"{prefix}graph"], inputs.astype(np.float32)).mean(
            axis=0, dtype=float
        )
        return np.asarray(mean / mean.sum())

    def assess(self, variant: Mapping[str, Any], table: Table) -> tuple[Grade, Idh | None]:
        probabilities = self.probabilities(variant, table)
        plausible = plausible_classes(
            probabilities, variant["plausible_from"], self.card["ordered"]
        )
        notes = [_EQUAL_PRIORS.format("grades" if self.classes[0].isdecimal() else "classes")]
        idh: Idh | None = None
        if "idh_graph" in variant:
            mutant = float(self.probabilities(variant, table, "idh_")[1])
            idh = {"mutant_probability": round(mutant, 4)}
            if may_be_glioblastoma(probabilities, mutant, self.card["wildtype_keeps_grade_4_from"]):
                plausible[plausible.argmax() :] = True
                notes.append(_MAY_BE_GLIOBLASTOMA.format(1 - mutant))
        labels: list[int | str] = [int(c) if c.isdecimal() else c for c in self.classes]
        grade: Grade = {
            "predicted": labels[int(probabilities.argmax())],
            "probabilities": dict(zip(self.classes, probabilities.round(7).tolist(), strict=True)),
            "plausible": [label for label, kept in zip(labels, plausible, strict=True) if kept],
            "drivers": self._drivers(variant, table, probabilities),
            "notes": notes,
        }
        return grade, idh

    def _drivers(self, variant: Mapping[str, Any], table: Table, actual: Array) -> list[Driver]:
        """How far each group of inputs moves the expected class from that of a typical value."""
        ranks = np.arange(len(actual))
        drivers: list[Driver] = []
        for title, typical in variant["typical"].items():
            rows = len(next(iter(table.values())))
            changed = {**table, **{name: np.full(rows, value) for name, value in typical.items()}}
            effect = float(ranks @ (actual - self.probabilities(variant, changed)))
            first = next(iter(typical))
            value = describe(first, table[first][0], typical[first]) if len(typical) == 1 else None
            drivers.append({"input": title, "value": value, "effect": round(effect, 3)})
        return sorted(drivers, key=lambda driver: -abs(driver["effect"]))


def plausible_classes(probabilities: Array, thresholds: list[float], ordered: bool) -> Array:
    """The classes at or above their thresholds and the most probable; grades without gaps."""
    kept = (probabilities >= thresholds) | (
        probabilities == probabilities.max(axis=-1, keepdims=True)
    )
    if ordered:
        kept = (
            np.maximum.accumulate(kept, -1) & np.maximum.accumulate(kept[..., ::-1], -1)[..., ::-1]
        )
    return np.asarray(kept)


def may_be_glioblastoma(probabilities: Array, mutant: float, wildtype_from: float) -> bool:
    return bool(probabilities.argmax() < len(probabilities) - 1 and 1 - mutant >= wildtype_from)


def _lacking(variant: Mapping[str, Any], columns: Table) -> list[str]:
    return [n for n in variant["inputs"] if n not in columns or not np.isfinite(columns[n]).all()]
