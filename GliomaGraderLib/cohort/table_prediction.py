"""Grades from a table of measurements, without images."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.notes import tell
from GliomaGraderLib.core.options import check_age
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import Status
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.io.output_files import check_spares, write_outputs
from GliomaGraderLib.io.sheet_columns import column_key
from GliomaGraderLib.io.sheets import Row, csv_text, read_sheet
from GliomaGraderLib.models.assessment import assess_rows
from GliomaGraderLib.models.card import ModelCard
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.models.table import Table
from GliomaGraderLib.reporting.rows import prediction_columns, prediction_row

_ROUNDING_ALLOWANCE = 1.001  # the two volumes of a tumour that enhances throughout may be rounded
_ROWS_AT_ONCE = 2000
_ADC_RATIOS = ("adc_median_ratio", "adc_p10_ratio")
_PLAUSIBLE_RATIO = (0.1, 6)  # free water has about 4 times the brain's ADC


def predict(
    table: PathLike, *, model: PathLike | None = None, out: PathLike | None = None
) -> list[dict[str, Any]]:
    """Grade from a table of measurements, without images.

    Args:
        table: A CSV or Excel sheet with `id` and the model's inputs. For the default model these
            are `whole_ml`, `enhancing_ml` and, if it is known, `age`; or without contrast
            `whole_ml`, `age`, `adc_median_ratio` and `adc_p10_ratio`.
        model: A trained model's folder. By default, the bundled grade model.
        out: A CSV file for the rows.

    Returns:
        A row for each of the table's. One that cannot be graded has a `reason` instead,
        and one with an impossible cell has the status "failed".

    Raises:
        InputError: The table cannot be read or lacks a column, or the model cannot be read.

    Example:
        >>> rows = predict("volumes.csv", out="grades.csv")
        >>> probability = rows[0]["p_grade_4"]
    """
    chosen = Model(model)
    card = chosen.card
    if card.names_tissues:
        raise InputError(f"The model {model} needs images, not a table.")
    if out is not None:
        check_spares([table], [Path(out)])
    sheet = read_sheet(Path(table), ["id", "treated", *map(column_key, input_columns(card))])
    present = [name for name in ("id", *input_columns(card)) if column_key(name) in sheet.columns]
    if absent := ["id"] * ("id" not in present) + chosen.lacking(present):
        raise InputError(f"{table} has no {absent[0]} column, which the model needs.")
    tell(sheet.notes)
    predictions = [outcome.row for outcome in predict_rows(chosen, sheet)]
    if out is not None:
        first_columns = ["id", *prediction_columns(card.classes), "plausible", "conclusion"]
        write_outputs(Path(out).parent, {Path(out).name: csv_text(predictions, first_columns)})
    return predictions


def predict_rows(model: Model, rows: Iterable[Row]) -> Iterator[Outcome]:
    """A row with a cell that cannot be right fails, and stops no other."""
    remaining = iter(rows)
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        yield from _outcomes(model, chunk)


def _outcomes(model: Model, rows: Sequence[Row]) -> list[Outcome]:
    keys = {name: column_key(name) for name in input_columns(model.card)}
    outcomes: dict[int, Outcome] = {}
    # Rows that have the same inputs go through the model together.
    alike: dict[tuple[str, ...], dict[int, dict[str, float]]] = defaultdict(dict)
    for number, row in enumerate(rows):
        try:
            if not row.cells.get("id"):
                raise InputError(f"There is no id in {row.where}.")
            values = _row_values(row, keys)
            treated = row.flag("treated")
        except InputError as error:
            outcomes[number] = _ungraded(row, Status.FAILED, str(error))
            continue
        limits = model.card.limits
        if reason := limits.exceeded(values.get("age"), values.get("whole_ml"), treated=treated):
            outcomes[number] = _ungraded(row, Status.NOT_GRADED, reason)
        else:
            alike[tuple(values)][number] = values
    for known, group in alike.items():
        table = {name: np.array([values[name] for values in group.values()]) for name in known}
        outcomes.update(zip(group, _graded(model, table, [rows[n] for n in group]), strict=True))
    return [outcomes[number] for number in range(len(rows))]


def _graded(model: Model, table: Table, rows: Sequence[Row]) -> Iterator[Outcome]:
    if (variant := model.variant_for(table)) is None:
        reason = f"{model.lacking(table)[0]} is missing."
        yield from (_ungraded(row, Status.NOT_GRADED, reason) for row in rows)
        return
    for row, (grade, idh) in zip(rows, assess_rows(model, variant, table), strict=True):
        cells = {"id": row.cells["id"], **prediction_row(grade, idh)}
        yield Outcome(cells | {"status": Status.GRADED, "reason": None}, grade, idh)


def _ungraded(row: Row, status: Status, reason: str) -> Outcome:
    name = row.cells.get("id", "")
    return Outcome({"id": name, "grade": None, "status": status, "reason": reason})


def row_table(row: Row, names: Collection[str]) -> dict[str, Array]:
    values = _row_values(row, {name: column_key(name) for name in names})
    return {name: np.array([value]) for name, value in values.items()}


def _row_values(row: Row, keys: Mapping[str, str]) -> dict[str, float]:
    """`keys` has the sheet's column for each of the model's inputs."""
    if row.problem:
        raise InputError(row.problem)
    values = {name: value for name, key in keys.items() if (value := row.number(key)) is not None}
    try:
        check_age(values.get("age"))
    except InputError as error:
        raise InputError(f"In {row.where}: {error}") from None
    enhancing_ml = values.get("enhancing_ml", 0)
    whole_ml = values.get("whole_ml", np.inf)
    if not 0 <= enhancing_ml <= whole_ml * _ROUNDING_ALLOWANCE:
        raise InputError(f"In {row.where}, enhancing_ml must lie between 0 and whole_ml.")
    for name in _ADC_RATIOS:
        if not _PLAUSIBLE_RATIO[0] < values.get(name, 1) < _PLAUSIBLE_RATIO[1]:
            raise InputError(f"In {row.where}, {name} is no ratio to the opposite hemisphere.")
    return values


def input_columns(card: ModelCard) -> list[str]:
    """With the age, which the model's limits need even if it is no input."""
    return measured_inputs([*(name for each in card.variants for name in each.inputs), "age"])
