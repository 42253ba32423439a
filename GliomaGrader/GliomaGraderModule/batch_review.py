"""Reviewing a finished batch case by case. What has been reviewed is kept in the batch's folder."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.vocabulary import REVIEWED_TAG, Status
from GliomaGraderLib.io.paths import staged
from GliomaGraderModule import studies
from GliomaGraderModule.scene import own_nodes, plots, segments, shelf, state
from GliomaGraderModule.session import Session
from GliomaGraderModule.worker.messages import ReadQueue, RegradeCase
from GliomaGraderModule.worker.runner import Job


@dataclass(frozen=True)
class Place:
    """Where the current study stands in a review."""

    out: str
    from_database: bool
    ids: list[str]  # in the order at the start, so that accepting a case moves no other
    index: int
    why_doubtful: str | None
    reviewed: bool
    segmentation: str  # the file
    checksum: str  # of the outlines as they were opened


def place() -> Place | None:
    stored = state.stored("review")
    return Place(**stored) if stored else None


def beginning(session: Session, out: Path) -> Job[tuple[int, int]]:
    """Opens the most doubtful case. Like `stepping`, returns the reviewed cases and all."""
    session.require()
    cases = yield ReadQueue(out, None)
    if from_database := cases is None:
        cases = yield ReadQueue(out, studies.database_cohort())
    if not (ids := [case["id"] for case in cases if case["segmentation"]]):
        raise InputError(f"No case of the batch in {out} has outlines to review.")
    yield from _opening(session, out, from_database, ids, 0, cases)
    return _counts(cases)


def stepping(session: Session, step: int | None, *, accept: bool) -> Job[tuple[int, int]]:
    """Outlines that were corrected are kept even unasked. Without a step, the review ends."""
    here = place()
    assert here is not None
    session.require()
    out = Path(here.out)
    cohort = studies.database_cohort() if here.from_database else None
    if accept or _checksum() != here.checksum:
        _save(Path(here.segmentation))
        row = yield RegradeCase(out, here.ids[here.index], cohort)
        if row["status"] == Status.FAILED:
            raise InputError(f"The outlines were saved, but cannot be graded: {row['reason']}")
    cases = yield ReadQueue(out, cohort)
    # A whole cohort would not fit into memory.
    plots.replace_charts([])
    own_nodes.remove_all()
    shelf.drop_study()
    if step is not None and 0 <= here.index + step < len(here.ids):
        yield from _opening(session, out, here.from_database, here.ids, here.index + step, cases)
    return _counts(cases)


def _opening(
    session: Session, out: Path, from_database: bool, ids: list[str], index: int, cases: list[Any]
) -> Job[None]:
    case = next((each for each in cases if each["id"] == ids[index]), None)
    if case is None or case["segmentation"] is None:
        raise InputError(f"The batch in {out} has changed: open it again.")
    request = Request.from_keywords(case["keywords"]).changed(
        mask=case["segmentation"], labels=None, ignore_mask=None
    )
    yield from studies.opening(session, request, origin=out.resolve().name)
    here = Place(
        out=str(out),
        from_database=from_database,
        ids=ids,
        index=index,
        why_doubtful=case["why_doubtful"],
        reviewed=case["reviewed"],
        segmentation=str(case["segmentation"]),
        checksum=_checksum(),
    )
    state.store("review", asdict(here))
    yield from session.grading(state.request())
    # What grading adds to the outlines is no correction by a person.
    state.store("review", asdict(replace(here, checksum=_checksum())))


def _checksum() -> str:
    node = state.segmentation()
    return "" if node is None else segments.checksum(segments.drawing_now(node))


def _save(path: Path) -> None:
    if (node := state.segmentation()) is None or not segments.drawing_now(node).segments:
        raise InputError("There is no outline to accept: segment the tumour, or draw it.")
    for segment in segments.segments_of(node).values():
        segment.SetTag(REVIEWED_TAG, "1")
    storage = slicer.vtkMRMLSegmentationStorageNode()
    with staged(path.parent) as scratch:
        storage.SetFileName(str(scratch / path.name))
        if not storage.WriteData(node):
            raise InputError(f"{path} cannot be written.")


def _counts(cases: list[Any]) -> tuple[int, int]:
    return sum(case["reviewed"] for case in cases), len(cases)
