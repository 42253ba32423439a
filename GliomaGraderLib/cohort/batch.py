"""Grading a cohort, into a folder from which a later run resumes."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort.entries import Entry, read_cohort
from GliomaGraderLib.cohort.fingerprints import fingerprint
from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.cohort.parallel import Failure, for_each
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.io.paths import check_writable, write_text
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.overview import overview
from GliomaGraderLib.reporting.rows import prediction_columns, result_row

RESULTS = "results.csv"
OVERVIEW = "overview.html"
_FINGERPRINT = ".fingerprint"
_RESERVED = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|results\.csv|overview\.html"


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
    entries = read_cohort(cohort, skip=folder)
    if isinstance(cohort, str | Path) and Path(cohort).resolve() == (folder / RESULTS).resolve():
        raise InputError(f"{cohort} would be replaced by the results: choose another folder.")
    outcomes = grade_entries(entries, folder, Model(model), progress, Workers(jobs, scheduler))
    return [outcome.row for outcome in outcomes]


def grade_entries(
    entries: Sequence[Entry], out: Path, model: Model, progress: Progress, workers: Workers
) -> list[Outcome]:
    check_writable(out)
    names = folder_names([entry.id for entry in entries])
    job = partial(_grade_one, out.absolute(), names, model.folder.absolute(), model.hash)
    outcomes = [
        Outcome.failed(entry.id, found.reason) if isinstance(found, Failure) else found
        for entry, found in zip(entries, for_each(job, entries, progress, workers), strict=True)
    ]
    rows = [outcome.row for outcome in outcomes]
    first_columns = ["id", "status", "reason", *prediction_columns(model.card.classes)]
    write_text(out / OVERVIEW, overview(rows))
    write_text(out / RESULTS, csv_text(rows, first_columns))
    return outcomes


def folder_names(ids: Sequence[str]) -> dict[str, str]:
    """The id itself where that is a safe name on every system, even one that ignores case."""
    uses = Counter(name.casefold() for name in set(ids))

    def safe(name: str) -> str:
        plain = re.sub(r"[^\w\-. ()+]", "_", name)[:60].strip(". ")
        if plain == name and uses[name.casefold()] == 1 and not re.fullmatch(_RESERVED, name, re.I):
            return name
        return f"{plain.replace('.', '_')}~{hashlib.sha256(name.encode()).hexdigest()[:10]}"

    return {name: safe(name) for name in ids}


def _grade_one(
    out: Path, names: dict[str, str], model: Path, model_hash: str, entry: Entry
) -> Outcome:
    # Imported by the workers alone: the process that waits for them needs no imaging code.
    from GliomaGraderLib.grading.job import grade
    from GliomaGraderLib.reporting.folder import REPORT, RESULT

    folder = out / names[entry.id]
    stamp = folder / _FINGERPRINT
    current = fingerprint(entry, entry.id, model_hash)
    complete = all((folder / name).exists() for name in (_FINGERPRINT, RESULT, REPORT))
    if complete and stamp.read_text(encoding="ascii") == current:
        result = Result.from_json((folder / RESULT).read_text(encoding="utf-8"))
    else:
        stamp.unlink(missing_ok=True)
        for leftover in folder.glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        result = grade(**entry.keywords, id=entry.id, model=model, out=folder)
        write_text(stamp, current)
    return Outcome(result_row(result) | {"folder": folder.name}, result.grade, result.idh)
