"""One page of thumbnails, for checking a cohort's segmentations."""

from collections.abc import Mapping, Sequence
from typing import Any

from GliomaGraderLib.core.vocabulary import Status
from GliomaGraderLib.reporting.pages import render
from GliomaGraderLib.reporting.wording import CONCLUSION_TITLES, class_title


def overview(rows: Sequence[Mapping[str, Any]]) -> str:
    cases = [
        {"id": row["id"], "folder": row.get("folder"), "outcome": _outcome(row)} for row in rows
    ]
    return render("reporting/templates/overview.html", title=f"Cohort of {len(rows)}", cases=cases)


def _outcome(row: Mapping[str, Any]) -> str:
    if row["status"] != Status.GRADED:
        return f"{row['status'].words}. {row['reason']}"
    said = CONCLUSION_TITLES.get(row["conclusion"]) or class_title(row["grade"])
    return f"{said}, {row['whole_ml']:.0f} mL; not ruled out: {row['plausible']}"
