"""One page of thumbnails, for checking a cohort's segmentations."""

from collections.abc import Mapping, Sequence
from typing import Any

from GliomaGraderLib.core.vocabulary import Status
from GliomaGraderLib.reporting.pages import render
from GliomaGraderLib.reporting.wording import CONCLUSION_TITLES, class_title


def overview(rows: Sequence[Mapping[str, Any]], notes: Sequence[str]) -> str:
    """The most doubtful first. The page's script sorts and filters by each case's data."""
    cases = [_case(number, row) for number, row in enumerate(rows)]
    return render(
        "reporting/templates/overview.html",
        title=f"Cohort of {len(rows)}",
        cases=sorted(cases, key=lambda case: -case["data"]["data-doubt"]),
        statuses={status: sum(row["status"] == status for row in rows) for status in Status},
        notes=notes,
    )


def _case(number: int, row: Mapping[str, Any]) -> dict[str, Any]:
    status = Status(row["status"])
    reviewed = bool(row.get("reviewed"))
    doubt = row.get("doubt", 1)  # a case that failed needs a look more than any
    why = row.get("why_doubtful")
    return {
        "id": row["id"],
        "folder": row.get("folder"),
        "outcome": _outcome(status, row),
        "reviewed": reviewed,
        "doubt": row.get("doubt"),
        "why_doubtful": None if why == row["reason"] else why,
        "dice": row.get("dice_whole"),
        "data": {
            "data-listed": number,
            "data-status": status,
            "data-reviewed": "yes" if reviewed else "no",
            "data-doubt": doubt,
            "data-volume": row.get("whole_ml"),
        },
    }


def _outcome(status: Status, row: Mapping[str, Any]) -> str:
    if status != Status.GRADED:
        return f"{status.words}. {row['reason']}"
    said = CONCLUSION_TITLES.get(row["conclusion"]) or class_title(row["grade"])
    return f"{said}, {row['whole_ml']:.0f} mL; not ruled out: {row['plausible']}"
