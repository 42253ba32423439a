"""Scoring a finished model on a labelled cohort, so that a site can check it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.batch import grade_entries, write_table
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.cohort.own_columns import OwnColumns
from GliomaGraderLib.cohort.reviewed import read_reviewed_cohort
from GliomaGraderLib.cohort.study_folders import METRICS, PREDICTIONS
from GliomaGraderLib.cohort.table_prediction import input_columns, predict_rows
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import tell
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.io.output_files import check_spares
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.result_folder import REPORT
from GliomaGraderLib.io.sheet_columns import column_key
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.training import export, metrics
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.outlines import automatic_against_given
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

    Outlines that were reviewed in a batch of these studies are used, and so are its results.

    Args:
        cohort: A CSV or Excel sheet that names images or holds the model's inputs as columns; a
            folder of study folders with a sheet beside them; or a batch's folder.
        target: The column with the truth: the model's own classes, coarser ones, or IDH.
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
    folder = Path(out)
    check_writable(folder)
    export.check_holds_no_other_job(folder, is_model=False)
    check_spares([cohort], [folder / PREDICTIONS])
    column = column_key(target)
    measured = list(map(column_key, input_columns(chosen.card)))
    listing = read_reviewed_cohort(cohort, skip=folder, also=[column], measured=measured)
    labelled = labelled_entries(listing, column)
    question = Question(chosen.card, labelled.answers, column)
    unknown = "The model does not know its class."
    asked = labelled.without(
        [unknown if question.class_number(each) is None else None for each in labelled.answers]
    )
    own = OwnColumns(listing)
    notes = [*listing.notes, *own.notes]
    tell([*notes, *asked.described()])
    _check_two_classes(asked, question)
    if listing.has_images:
        outcomes = _graded(
            asked.entries, chosen, folder / "cases", progress, Workers(jobs, scheduler)
        )
    else:
        outcomes = list(predict_rows(chosen, (entry.row for entry in asked.entries)))
    scored = asked.without([None if each.grade else each.row["reason"] for each in outcomes])
    tell(scored.described(since=asked))
    _check_two_classes(scored, question)
    graded = [each for each in outcomes if each.grade]
    rows = [each.row | {"truth": a} for each, a in zip(graded, scored.answers, strict=True)]
    if listing.has_images:
        rows = own.added_to(rows, scored.entries)
    return _score_and_write(folder, chosen.card.name, question, scored, graded, rows, notes)


def _check_two_classes(selection: Selection, question: Question) -> None:
    if len(set(map(question.class_number, selection.answers))) < 2:
        why = f" ({selection.last_reason})" if selection.excluded else ""
        raise InputError(
            f"The cohort has graded patients in fewer than two of the model's classes{why}."
        )


def _graded(
    entries: Sequence[Entry], model: Model, out: Path, progress: Progress, workers: Workers
) -> list[Outcome]:
    outcomes = grade_entries(entries, out, model, progress, workers)
    write_table(out, [each.row for each in outcomes], model, notes=[])
    return outcomes


def _score_and_write(
    out: Path,
    model_name: str,
    question: Question,
    selection: Selection,
    graded: Sequence[Outcome],
    rows: list[dict[str, Any]],
    notes: list[str],
) -> Metrics:
    truth = np.array([question.class_number(answer) for answer in selection.answers])
    stated = question.stated(graded)
    note = "High grade is taken to be grade 4, as in BraTS. " * question.takes_high_as_grade_4
    summary = metrics.summary(
        truth, stated, question.classes, question.ordered, question.plausible(graded)
    ) | {
        "method": f"The model {model_name}, unchanged. {note}"
        "Patients that it was trained on would flatter it.",
        "excluded": selection.excluded,
        "notes": [*notes, selection.classes_note],
    }
    if outlines := automatic_against_given(graded, truth.tolist(), question):
        summary["outlines"] = outlines
    files: dict[str, export.FileContent] = {
        METRICS: summary,
        REPORT: validation_report(f"Evaluation: {model_name}", summary, truth, stated),
        PREDICTIONS: csv_text(rows, ["id", "truth"]),
    }
    export.write_results(out, files)
    return summary
