"""Grades from a table of measurements, without images."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.options import check_age
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.features.volume_terms import VOLUME_TERMS
from GliomaGraderLib.io.paths import write_text
from GliomaGraderLib.io.sheets import Row, column_key, csv_text, read_sheet
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.rows import prediction_columns, prediction_row


def predict(
    table: PathLike, *, model: PathLike | None = None, out: PathLike | None = None
) -> list[dict[str, Any]]:
    """A row for each of the table's; one that the model has no grounds for has a reason instead."""
    chosen = Model(model)
    if chosen.card["feature_set"] == "slices":
        raise InputError(f"The model {model} needs images, not a table.")
    needed = table_inputs(chosen, -1)
    rows = read_sheet(Path(table), ["id", *map(column_key, table_inputs(chosen, 0))])
    if absent := [name for name in ("id", *needed) if column_key(name) not in rows[0].cells]:
        raise InputError(f"{table} has no {absent[0]} column, which the model needs.")
    predictions = [predict_row(chosen, row) for row in rows]
    if out is not None:
        write_text(
            Path(out),
            csv_text(predictions, ["id", *prediction_columns(chosen.classes), "plausible"]),
        )
    return predictions


def table_inputs(model: Model, variant: int) -> list[str]:
    inputs = model.card["variants"][variant]["inputs"]
    raw = [name for name in inputs if name not in VOLUME_TERMS]
    return raw if raw == inputs else [*raw, "whole_ml", "enhancing_ml"]


def predict_row(model: Model, row: Row) -> dict[str, Any]:
    table = row_table(row, table_inputs(model, 0))
    age_years, whole_ml = (
        float(table[name][0]) if name in table else None for name in ("age", "whole_ml")
    )
    reason = model.out_of_range(age_years, whole_ml, treated=row.flag("treated"))
    name = row.cells.get("id", "")
    if reason or (variant := model.variant(table)) is None:
        absent = [column for column in table_inputs(model, -1) if column not in table]
        return {
            "id": name,
            "grade": None,
            "status": "not_graded",
            "reason": reason or f"{absent[0]} is missing.",
        }
    return {
        "id": name,
        **prediction_row(*model.assess(variant, table)),
        "status": "graded",
        "reason": None,
    }


def row_table(row: Row, names: Collection[str]) -> dict[str, Array]:
    values = {name: value for name in names if (value := row.number(column_key(name))) is not None}
    try:
        check_age(values.get("age"))
    except InputError as error:
        raise InputError(f"In {row.where}: {error}") from None
    enhancing_ml, whole_ml = values.get("enhancing_ml", 0), values.get("whole_ml", np.inf)
    if not 0 <= enhancing_ml <= whole_ml * 1.001:
        raise InputError(f"In {row.where}, enhancing_ml must lie between 0 and whole_ml.")
    return {name: np.array([value]) for name, value in values.items()}
