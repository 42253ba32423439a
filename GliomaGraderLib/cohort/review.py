"""Stepping through a finished batch, the most doubtful outline first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from GliomaGraderLib.cohort import known_batches
from GliomaGraderLib.cohort.batch import outcomes_of, read_table, write_table
from GliomaGraderLib.cohort.cache import default_cache
from GliomaGraderLib.cohort.case_folders import folder_names, grade_case, read_stamp
from GliomaGraderLib.cohort.entries import Entry, Listing, read_cohort
from GliomaGraderLib.cohort.failures import without_paths
from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.cohort.own_columns import OwnColumns
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.reviewed import edit_hash, edit_of
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.io.result_folder import SEGMENTATION
from GliomaGraderLib.models.model import Model


class ReviewCase(TypedDict):
    id: str
    status: str
    doubt: float  # a rank from 0 to 1
    why_doubtful: str | None  # for a case that failed, the reason
    reviewed: bool
    is_current: bool  # False if the outline was saved after the case was last graded
    keywords: dict[str, Any]  # of `grade`, with the id and the batch's model
    segmentation: Path | None  # None for a case that failed


def review_queue(out: PathLike, *, cohort: Cohort | None = None) -> list[ReviewCase]:
    """List a finished batch's cases: the most doubtful first, then the reviewed, then the failed.

    Args:
        out: The batch's folder.
        cohort: What it was graded from. Needed only if that was no sheet or folder.

    Returns:
        For each case its `id`, `status`, `doubt`, `why_doubtful`, `reviewed`, `is_current`, the
        `keywords` of `grade`, and the path of its `segmentation`, over which to save a correction.

    Raises:
        InputError: The folder holds no finished batch, or its cohort cannot be read.

    Example:
        >>> cases = review_queue("graded")
        >>> waiting = [case["id"] for case in cases if not case["reviewed"]]
    """
    folder = Path(out).absolute()
    rows, _ = read_table(folder)
    listing, model = _cohort_of(folder, cohort)
    entries = _by_id(listing.entries)
    cases = [_case(folder, row, entries.get(row["id"]), model) for row in rows]
    return sorted(cases, key=lambda c: (c["segmentation"] is None, c["reviewed"], -c["doubt"]))


def regrade(out: PathLike, id: str, *, cohort: Cohort | None = None) -> dict[str, Any]:
    """Grade one case of a finished batch again, and renew `results.csv` and `overview.html`.

    Args:
        out: The batch's folder.
        id: The case.
        cohort: What the batch was graded from. Needed only if that was no sheet or folder.

    Returns:
        The case's new row. If it is refused, that has the status "failed" and the reason.

    Raises:
        InputError: The folder holds no finished batch with that case, or its cohort cannot be read.

    Example:
        >>> row = regrade("graded", review_queue("graded")[0]["id"])
    """
    folder = Path(out).absolute()
    rows, notes = read_table(folder)
    listing, model = _cohort_of(folder, cohort)
    ids = [row["id"] for row in rows]
    if id not in ids or (entry := _by_id(listing.entries).get(id)) is None:
        raise InputError(f"The batch in {folder} and its cohort do not both have a case '{id}'.")
    chosen = Model(model)
    names = folder_names(ids)
    (outcome,) = outcomes_of([entry], [_graded(folder, names, chosen, entry)], folder, names)
    (rows[ids.index(id)],) = OwnColumns(listing).added_to([outcome.row], [entry])
    write_table(folder, rows, chosen, notes)
    return rows[ids.index(id)]


def _graded(folder: Path, names: dict[str, str], model: Model, entry: Entry) -> Outcome | Failure:
    """In this process: starting a worker would take longer than the case."""
    if entry.problem:
        return Failure(entry.problem)
    try:
        return grade_case(folder, names, model.folder, default_cache(), entry)
    except InputError as error:
        return Failure(without_paths(str(error), entry, folder))


def _cohort_of(folder: Path, cohort: Cohort | None) -> tuple[Listing, str]:
    known = known_batches.batch_in(folder)
    return read_cohort(cohort or known.cohort(), skip=folder), known.model


def _by_id(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Of two with one id, the first: only that is graded."""
    return {entry.id: entry for entry in reversed(entries)}


def _case(out: Path, row: dict[str, Any], entry: Entry | None, model: str) -> ReviewCase:
    case: ReviewCase = {
        "id": row["id"],
        "status": row["status"],
        "doubt": row.get("doubt", 0.0),
        "why_doubtful": row.get("why_doubtful", row["reason"]),
        "reviewed": False,
        "is_current": True,
        "keywords": {},
        "segmentation": None,
    }
    if "folder" not in row:
        return case
    if entry is None or entry.problem or not entry.has_images:
        return case | {"why_doubtful": "The cohort no longer gives its study."}
    folder = out / row["folder"]
    edit = edit_of([folder])
    stamp = read_stamp(folder)
    return case | {
        "reviewed": edit is not None or row["reviewed"],
        "is_current": stamp is not None and stamp.edit == edit_hash(edit),
        "keywords": {**entry.keywords, "id": entry.id, "model": model},
        "segmentation": folder / SEGMENTATION,
    }
