"""Scoring a finished model on a labelled cohort, so that a site can check it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.batch import grade_members
from GliomaGraderLib.cohort.entries import Cohort, Member, labelled, read_cohort
from GliomaGraderLib.cohort.table_prediction import predict_row
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.sheets import column_key, csv_text
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.rows import probability_column
from GliomaGraderLib.training import export, labels, metrics
from GliomaGraderLib.training.report import validation_report


def evaluate(
    cohort: Cohort,
    *,
    target: str,
    out: PathLike,
    model: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The cohort names images, or holds the model's inputs as columns. Returns the metrics."""
    chosen, column = Model(model), column_key(target)
    excluded: dict[str, str] = {}
    if chosen.card["feature_set"] == "slices":
        raise InputError(f"The model {model} names tissues, and cannot be scored against a column.")
    check_writable(Path(out))
    members = labelled(read_cohort(cohort, also=[column], skip=Path(out)), column, cohort, excluded)
    question = _Question(chosen, [member.row.cells[column] for member in members])
    excluded |= {
        m.id: "The model does not know its class."
        for m in members
        if question.number(m.row.cells[column]) is None
    }
    members = [member for member in members if member.id not in excluded]
    if any(member.has_images for member in members):
        rows = grade_members(
            members, Path(out, "cases"), chosen, progress, jobs=jobs, scheduler=scheduler
        )
    else:
        rows = [_from_table(chosen, member) for member in members]
    excluded |= {row["id"]: row["reason"] for row in rows if row["status"] != "graded"}
    graded = [
        (m.row.cells[column], row)
        for m, row in zip(members, rows, strict=True)
        if row["status"] == "graded"
    ]
    truth = np.array([question.number(label) for label, _ in graded])
    if len(set(truth)) < 2:
        why = f" ({list(excluded.values())[-1].rstrip('.')})" if excluded else ""
        raise InputError(
            f"{cohort} has graded patients in fewer than two of the model's classes{why}."
        )
    probabilities = np.array([question.probabilities(row) for _, row in graded])
    plausible = None if question.idh else np.array([question.plausible(row) for _, row in graded])
    ordered = labels.are_ordered(question.classes)
    summary = metrics.summary(truth, probabilities, question.classes, ordered, plausible) | {
        "method": f"The model {chosen.card['name']}, unchanged. {question.note}"
        "Patients that it was trained on would flatter it.",
        "excluded": excluded,
    }
    files: dict[str, Any] = {
        "metrics.json": summary,
        "report.html": validation_report(
            f"Evaluation: {chosen.card['name']}", summary, (truth, probabilities)
        ),
        "predictions.csv": csv_text(
            [row | {"truth": label} for label, row in graded], ["id", "truth"]
        ),
    }
    export.write_files(Path(out), files)
    return summary


def _from_table(model: Model, member: Member) -> dict[str, Any]:
    if member.problem:
        return {"id": member.id, "status": "failed", "reason": member.problem}
    return predict_row(model, member.row)


class _Question:
    """What the labels ask of the model: its own classes, low against high grade, or IDH."""

    def __init__(self, model: Model, texts: Sequence[str]) -> None:
        asked = {labels.meaning(text) for text in texts}
        own = {labels.meaning(label): [label] for label in model.classes}
        self.idh = asked <= {"wildtype", "mutant"} and "idh_graph" in model.card["variants"][0]
        self.groups, self.classes, self.note = own, model.classes, ""
        if self.idh:
            self.groups = {"wildtype": [], "mutant": []}
            self.classes = list(self.groups)
        elif asked <= {"low", "high"} and model.card["ordered"] and "4" in own:
            self.groups = {"low": [c for c in model.classes if c != "4"], "high": ["4"]}
            self.classes = list(self.groups)
        if set(self.groups) == {"low", "high"}:
            self.note = "High grade is taken to be grade 4, as in BraTS. "

    def number(self, text: str) -> int | None:
        key, keys = labels.meaning(text), list(self.groups)
        if key in ("1", "2", "3", "4") and set(keys) == {"low", "high"}:
            key = "high" if key == "4" else "low"
        return keys.index(key) if key in keys else None

    def probabilities(self, row: Mapping[str, Any]) -> list[float]:
        if self.idh:
            return [1 - row["p_idh_mutant"], row["p_idh_mutant"]]
        return [
            sum(row[probability_column(label)] for label in group) for group in self.groups.values()
        ]

    def plausible(self, row: Mapping[str, Any]) -> list[bool]:
        kept = row["plausible"].split(" or ")
        return [any(label in kept for label in group) for group in self.groups.values()]
