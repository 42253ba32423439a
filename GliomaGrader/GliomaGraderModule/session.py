"""The jobs that the panel and the console share, and whether the last result still holds."""

import atexit
from collections.abc import Callable, Generator
from functools import cache
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderModule import packages
from GliomaGraderModule.scene import choices, maps, new_segments, outputs, shelf, state, tables
from GliomaGraderModule.scene.checksums import Checksums, checksums_of, node_checksum
from GliomaGraderModule.scene.packing import check_still_in_scene, packed
from GliomaGraderModule.worker.messages import (
    AlignStudy,
    CohortMessage,
    ExtractFeatures,
    GradeCohort,
    Graded,
    GradeStudy,
    SegmentStudy,
    TrainModel,
    Views,
)
from GliomaGraderModule.worker.runner import Job, Runner


class Session:
    def __init__(self) -> None:
        self.runner = Runner()
        slicer.mrmlScene.AddObserver(
            slicer.mrmlScene.StartCloseEvent, lambda *_: self.runner.stop()
        )
        atexit.register(self.runner.stop_worker)

    def require(self, extra: str | None = None) -> None:
        if packages.ensure(extra):
            self.runner.stop_worker()  # it may hold the versions from before

    def aligning(self, request: Request) -> Job[None]:
        """Brings the aligned copies and the maps into the scene, unless they are there."""
        if state.stored("views") and maps.are_complete((yield from checksums_of(request))):
            return
        sent, checksums = yield from self._packed(request.changed(mask=None, labels=None))
        views: Views = yield AlignStudy(sent, maps.reusable(checksums))
        yield from _arrived(request, views, checksums)

    def segmenting(self, request: Request) -> Job[Any]:
        """Always into a new node, so that nothing of the user's is overwritten."""
        request = request.changed(mask=None, labels=None)
        sent, checksums = yield from self._packed(request)
        parts, views = yield SegmentStudy(sent, maps.reusable(checksums))
        yield from _arrived(request, views, checksums)
        node = new_segments.add_automatic(parts, state.reference_node(request))
        state.update_inputs(mask=node)
        return node

    def grading(
        self, request: Request, out: Path | None = None, dicom: bool = False
    ) -> Job[Result]:
        sent, checksums = yield from self._packed(request)
        graded: Graded = yield GradeStudy(
            sent, maps.reusable(checksums), choices.about(checksums), out, dicom
        )
        yield from _arrived(request, graded.views, checksums)
        if (mask := (yield from _with_found_parts(request, graded, checksums))) is not None:
            state.update_inputs(mask=mask, labels=None)
            checksums.forget("labels")
            checksums.add("mask", (yield from node_checksum([mask], labels=None)))
        outputs.record(graded.result)
        with slicer.util.NodeModify(state.parameter_node(create=True)):
            state.store("result", graded.result.to_dict())
            state.store("graded", {"series": checksums.of_series, "all": checksums.of_all})
        return graded.result

    def extracting(self, request: Request, feature_set: str) -> Job[Any]:
        sent, _ = yield from self._packed(request)
        columns = yield ExtractFeatures(sent, feature_set)
        rows = [_feature_row(name, values) for name, values in columns.items()]
        return tables.new_table(f"{feature_set} features", rows)

    def researching(self, message: CohortMessage, note: Callable[[str], None] = print) -> Job[Any]:
        """A batch's rows also go to a table node."""
        if isinstance(message, TrainModel):
            self.require(message.options.extra)
        self.require("cluster" if message.workers.scheduler else None)
        self.runner.note = note
        outcome = yield message
        if isinstance(message, GradeCohort):
            state.set_nodes("cohort", [tables.new_table("GliomaGrader cohort", outcome)])
        return outcome

    def checking(self) -> Generator[None, None, bool]:
        """Whether an input differs from when the last result was made. Marks its table row."""
        graded = state.stored("graded")
        if (result := state.result()) is None:
            return False
        try:
            outdated = bool((yield from checksums_of(state.request())).of_all != graded["all"])
        except InputError:
            outdated = True
        outputs.mark(result, outdated=outdated)
        return outdated

    def _packed(self, request: Request) -> Generator[None, None, tuple[Request, Checksums]]:
        check_still_in_scene(request)
        self.require()
        return (yield from packed(request, self.runner.worker))


@cache
def session() -> Session:
    return Session()


def _arrived(request: Request, views: Views, checksums: Checksums) -> Generator[None, None, None]:
    """The scene changes only now, so that input that is refused leaves it as it was."""
    check_still_in_scene(request)
    shelf.turn_to(request)
    state.set_request(request)
    yield from maps.take_in(views, checksums)


def _with_found_parts(
    request: Request, graded: Graded, checksums: Checksums
) -> Generator[None, None, Any]:
    """Puts what was found into the scene. Returns the node that holds it, or None."""
    if graded.parts is None:
        return None
    origin = graded.result.provenance["segmentation"]
    if graded.result.provenance["mask"] is None:
        return new_segments.add_automatic(graded.parts, state.reference_node(request))
    drawn: Any = request.options.mask
    labels = request.options.labels
    if state.is_node(drawn) and checksums.of("mask") != (yield from node_checksum([drawn], labels)):
        return None  # it was edited while the worker ran
    if origin == Origin.CORRECTED:
        return new_segments.add_corrected(graded.parts, state.reference_node(request), drawn)
    if labels or not isinstance(drawn, slicer.vtkMRMLSegmentationNode):
        return None
    new_segments.add_found(drawn, graded.parts)
    return drawn


def _feature_row(name: str, values: list[float]) -> dict[str, Any]:
    if len(values) == 1:
        return {"feature": name, "value": values[0]}
    return {"feature": name, **{f"slice {n}": value for n, value in enumerate(values, 1)}}
