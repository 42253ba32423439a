"""Scoring a finished model on a labelled cohort, so that a site can check it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from GliomaGraderLib.cohort.batch import grade_entries
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.cohort.table_prediction import predict_row
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.sheets import column_key, csv_text
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.training import export, labels, metrics
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.question import Question
from GliomaGraderLib.training.report import validation_report
from GliomaGraderLib.training.selection import Selection, labelled_entries


def evaluate(
    cohort: Cohort,
    *,
    target: str,
    out: PathLike,
    model: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Metrics:
    """Score a finished model on a labelled cohort.

    Args:
        cohort: A CSV or Excel sheet that names images or holds the model's inputs as columns, or
            a folder of study folders with a sheet beside them.
        target: The column with the truth: the model's own classes, low and high grade, or IDH.
        out: A folder for `metrics.json`, `predictions.csv` and `report.html`.
        model: A trained model's folder, or "gg-cad". By default, the bundled grade model.
        jobs: How many cases run at once. By default, one for each core, up to four.
        scheduler: The address of a Dask scheduler, to run the cases there.
        progress: Called with the fraction done and what is happening.

    Returns:
        The content of `metrics.json`: scores, their `intervals`, and who was `excluded` and why.

    Raises:
        InputError: The cohort or the model cannot be read, fewer than two classes have a graded
            patient, or `out` cannot be written.

    Example:
        >>> metrics = evaluate("cohort/cases.csv", target="grade", out="checked")
        >>> kappa = metrics["kappa"]
    """
    chosen = Model(model)
    if chosen.card.names_tissues:
        raise InputError(f"The model {model} names tissues, and cannot be scored against a column.")
    check_writable(Path(out))
    column = column_key(target)
    selection = labelled_entries(cohort, column, skip=Path(out))
    question = Question(chosen.card, selection.cells(column))
    unknown = "The model does not know its class."
    selection = selection.without(
        [unknown if question.class_number(c) is None else None for c in selection.cells(column)]
    )
    outcomes = _outcomes(selection.entries, chosen, Path(out), progress, Workers(jobs, scheduler))
    selection = selection.without([None if each.grade else each.row["reason"] for each in outcomes])
    if len({question.class_number(cell) for cell in selection.cells(column)}) < 2:
        why = f" ({selection.last_reason})" if selection.excluded else ""
        raise InputError(
            f"{cohort} has graded patients in fewer than two of the model's classes{why}."
        )
    graded = [each for each in outcomes if each.grade]
    return _score_and_write(Path(out), chosen.card.name, question, selection, column, graded)


def _outcomes(
    entries: Sequence[Entry], model: Model, out: Path, progress: Progress, workers: Workers
) -> list[Outcome]:
    if any(entry.has_images for entry in entries):
        return grade_entries(entries, out / "cases", model, progress, workers)
    return [
        Outcome.failed(entry.id, entry.problem) if entry.problem else predict_row(model, entry.row)
        for entry in entries
    ]


def _score_and_write(
    out: Path,
    model_name: str,
    question: Question,
    selection: Selection,
    column: str,
    graded: Sequence[Outcome],
) -> Metrics:
    cells = selection.cells(column)
    answers = [(each.grade, each.idh) for each in graded if each.grade]
    truth = np.array([question.class_number(cell) for cell in cells])
    probabilities = np.array([question.probabilities(grade, idh) for grade, idh in answers])
    plausible = (
        None
        if question.about_idh
        else np.array([question.plausible(grade) for grade, _ in answers])
    )
    ordered = labels.are_ordered(question.classes)
    note = "High grade is taken to be grade 4, as in BraTS. " if question.low_against_high else ""
    summary = metrics.summary(truth, probabilities, question.classes, ordered, plausible) | {
        "method": f"The model {model_name}, unchanged. {note}"
        "Patients that it was trained on would flatter it.",
        "excluded": selection.excluded,
    }
    rows = [each.row | {"truth": cell} for each, cell in zip(graded, cells, strict=True)]
    files: dict[str, export.FileContent] = {
        "metrics.json": summary,
        "report.html": validation_report(
            f"Evaluation: {model_name}", summary, truth, probabilities
        ),
        "predictions.csv": csv_text(rows, ["id", "truth"]),
    }
    export.write_files(out, files)
    return summary
