"""Grading a cohort, into a folder from which a later run resumes."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort import known_batches
from GliomaGraderLib.cohort.cache import default_cache
from GliomaGraderLib.cohort.case_folders import folder_names, grade_case, withdraw
from GliomaGraderLib.cohort.entries import Entry, read_cohort
from GliomaGraderLib.cohort.failures import for_each_study
from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.cohort.own_columns import OwnColumns
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.study_folders import OVERVIEW, RESULTS, is_batch
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import ids_listed, tell
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.io.output_files import check_spares, write_outputs
from GliomaGraderLib.io.paths import check_writable, write_text
from GliomaGraderLib.io.result_folder import SEGMENTATION, edited_segmentation
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.overview import overview
from GliomaGraderLib.reporting.rows import prediction_columns

_TABLE = ".results.json"  # the rows with their types, so that one of them can be renewed


def batch(
    cohort: Cohort,
    *,
    out: PathLike,
    model: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Grade a cohort. Run again, it redoes only the cases whose inputs, options or model changed.

    A `segmentation.seg.nrrd` that a person has corrected or accepted in a case's folder is used
    and kept, and its row says `reviewed`. How the sheet was read goes to the logger
    "GliomaGraderLib".

    Args:
        cohort: A CSV or Excel sheet, a folder of study folders, or for each id the keywords
            of `grade`.
        out: A folder for `results.csv`, `overview.html` and a folder for each case.
        model: A trained model's folder, or "gg-cad". By default, the bundled grade model.
        jobs: How many cases run at once. By default, one for each core, up to four.
        scheduler: The address of a Dask scheduler, to run the cases there.
        progress: Called with the fraction done and what is happening.

    Returns:
        The rows of `results.csv`. A case that is refused or crashes has the status "failed".

    Raises:
        InputError: The cohort or the model cannot be read, or `out` cannot be written.

    Example:
        >>> rows = batch("cohort/cases.csv", out="graded", jobs=2)
        >>> failed = [row["id"] for row in rows if row["status"] == "failed"]
    """
    folder = Path(out)
    check_spares([cohort], [folder / RESULTS])
    if is_batch(cohort):
        raise InputError(f"{cohort} holds the results of a batch: give its sheet or its studies.")
    listing = read_cohort(cohort, skip=folder)
    chosen = Model(model)
    check_writable(folder)
    own = OwnColumns(listing)
    names = folder_names([entry.id for entry in listing.entries])
    notes = [*listing.notes, *own.notes, *_reviews_without_a_case(folder, names.values())]
    tell(notes)
    known_batches.remember(folder, cohort, chosen.folder, listing.entries, names)
    outcomes = grade_entries(listing.entries, folder, chosen, progress, Workers(jobs, scheduler))
    rows = own.added_to([outcome.row for outcome in outcomes], listing.entries)
    write_table(folder, rows, chosen, notes)
    return rows


def _reviews_without_a_case(out: Path, used: Iterable[str]) -> Iterator[str]:
    """As after an id was changed in the sheet."""
    others = {path.parent.name for path in out.glob(f"*/{SEGMENTATION}")} - set(used)
    if reviewed := sorted(name for name in others if edited_segmentation(out / name)):
        yield f"Reviewed, but no longer in the cohort: {ids_listed(reviewed)}."


def grade_entries(
    entries: Sequence[Entry], out: Path, model: Model, progress: Progress, workers: Workers
) -> list[Outcome]:
    names = folder_names([entry.id for entry in entries])
    job = partial(grade_case, out.absolute(), names, model.folder.absolute(), default_cache())
    found = for_each_study(job, entries, progress, workers, out)
    return outcomes_of(entries, found, out, names)


def outcomes_of(
    entries: Sequence[Entry], found: Sequence[Outcome | Failure], out: Path, names: dict[str, str]
) -> list[Outcome]:
    """A case that fails does not keep an earlier result, unless another row of its id has one."""
    pairs = list(zip(entries, found, strict=True))
    with_result = {entry.id for entry, each in pairs if isinstance(each, Outcome)}
    for name in {entry.id for entry in entries} - with_result:
        withdraw(out / names[name])
    return [Outcome.failed(e.id, f.reason) if isinstance(f, Failure) else f for e, f in pairs]


def write_table(out: Path, rows: list[dict[str, Any]], model: Model, notes: list[str]) -> None:
    first_columns = ["id", "status", "reason", *prediction_columns(model.card.classes)]
    # The longest row has the columns in their order, whoever comes first.
    columns = [*first_columns, *max(rows, key=len, default={})]
    write_outputs(out, {OVERVIEW: overview(rows, notes), RESULTS: csv_text(rows, columns)})
    write_text(out / _TABLE, json.dumps({"rows": rows, "notes": notes}))


def read_table(out: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows and the notes of a finished batch."""
    try:
        stored = json.loads((out / _TABLE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{out} holds no finished batch: run the batch into it first.") from error
    return stored["rows"], stored["notes"]
