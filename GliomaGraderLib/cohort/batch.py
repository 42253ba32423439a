"""Grading a cohort. Run again, it redoes only the cases whose inputs, options or model changed."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort.entries import Cohort, Member, read_cohort
from GliomaGraderLib.cohort.parallel import Failure, for_each
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.io.paths import check_writable, write_text
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.overview import overview
from GliomaGraderLib.reporting.rows import prediction_columns, result_row

RESULTS, OVERVIEW = "results.csv", "overview.html"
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
    """Write a folder for each case, `results.csv` and `overview.html`; return the rows."""
    members = read_cohort(cohort, skip=Path(out))
    if isinstance(cohort, str | Path) and Path(cohort).resolve() == (Path(out) / RESULTS).resolve():
        raise InputError(f"{cohort} would be replaced by the results: choose another folder.")
    return grade_members(members, Path(out), Model(model), progress, jobs=jobs, scheduler=scheduler)


def grade_members(
    members: Sequence[Member], out: Path, model: Model, progress: Progress, **where: Any
) -> list[dict[str, Any]]:
    check_writable(out)
    names = folder_names([member.id for member in members])
    job = partial(_grade_one, out.absolute(), names, model.folder.absolute(), model.hash)
    rows = [
        {"id": member.id, "status": "failed", "reason": outcome.reason}
        if isinstance(outcome, Failure)
        else outcome | {"folder": names[member.id]}
        for member, outcome in zip(members, for_each(job, members, progress, **where), strict=True)
    ]
    write_text(out / OVERVIEW, overview(rows))
    write_text(
        out / RESULTS,
        csv_text(rows, ["id", "status", "reason", *prediction_columns(model.classes)]),
    )
    return rows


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
    out: Path, names: dict[str, str], model: Path, model_hash: str, member: Member
) -> dict[str, Any]:
    from GliomaGraderLib.grading.grader import grade
    from GliomaGraderLib.reporting.folder import REPORT, RESULT

    folder, fingerprint = out / names[member.id], member.fingerprint(member.id, model_hash)
    stamp = folder / _FINGERPRINT
    complete = all((folder / name).exists() for name in (_FINGERPRINT, RESULT, REPORT))
    if complete and stamp.read_text(encoding="ascii") == fingerprint:
        return result_row(Result.from_json((folder / RESULT).read_text(encoding="utf-8")))
    stamp.unlink(missing_ok=True)
    for leftover in folder.glob(".partial-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    result = grade(**member.keywords, id=member.id, model=model, out=folder)
    write_text(stamp, fingerprint)
    return result_row(result)
