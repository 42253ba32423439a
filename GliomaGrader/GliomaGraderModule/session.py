"""The jobs that the panel and the console share, and whether the last result still holds."""

import atexit
from collections.abc import Generator
from functools import cache
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderModule import packages
from GliomaGraderModule.scene import outputs, segments, state, tables
from GliomaGraderModule.scene.checksums import Checksums, checksums_of, node_checksum
from GliomaGraderModule.scene.coordinates import ras_point
from GliomaGraderModule.scene.packing import check_still_in_scene, packed
from GliomaGraderModule.worker.messages import (
    CohortMessage,
    ExtractFeatures,
    GradeCohort,
    Graded,
    GradeStudy,
    Parts,
    SegmentStudy,
    TrainModel,
)
from GliomaGraderModule.worker.runner import Job, Runner


class Session:
    def __init__(self) -> None:
        self.runner = Runner()
        slicer.mrmlScene.AddObserver(
            slicer.mrmlScene.StartCloseEvent, lambda *_: self.runner.stop()
        )
        atexit.register(self.runner.stop_worker)

    def grading(
        self, request: Request, out: Path | None = None, dicom: bool = False
    ) -> Job[Result]:
        sent, checksums = yield from self._packed(request)
        graded: Graded = yield GradeStudy(sent, _reusable_maps(checksums), out, dicom)
        check_still_in_scene(request)
        if (mask := (yield from _with_found_parts(request, graded, checksums))) is not None:
            request = request.changed(mask=mask, labels=None)
            checksums.forget("labels")
            checksums.add("mask", (yield from node_checksum([mask], labels=None)))
        yield from outputs.show_maps(graded.maps, checksums.of_series, graded.result.id)
        outputs.record(graded.result)
        centre_ras = graded.centre_mm and ras_point(graded.centre_mm)
        with slicer.util.NodeModify(state.parameter_node(create=True)):
            state.set_request(request)
            state.store("result", graded.result.to_dict())
            state.store(
                "graded",
                {"series": checksums.of_series, "all": checksums.of_all, "centre_ras": centre_ras},
            )
        return graded.result

    def segmenting(self, request: Request) -> Job[Any]:
        """Always into a new node, so that nothing of the user's is overwritten."""
        request = request.changed(mask=None, labels=None)
        sent, _ = yield from self._packed(request)
        parts: Parts = yield SegmentStudy(sent)
        check_still_in_scene(request)
        node = segments.add_automatic(parts, state.reference_node(request))
        state.hide_mask()
        state.set_request(request.changed(mask=node))
        return node

    def extracting(self, request: Request, feature_set: str) -> Job[Any]:
        sent, _ = yield from self._packed(request)
        columns = yield ExtractFeatures(sent, feature_set)
        rows = [_feature_row(name, values) for name, values in columns.items()]
        return tables.new_table(f"{feature_set} features", rows)

    def researching(self, message: CohortMessage) -> Job[Any]:
        """A batch's rows also go to a table node."""
        if isinstance(message, TrainModel):
            packages.ensure(message.options.extra)
        packages.ensure("cluster" if message.workers.scheduler else None)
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
            checksums = yield from checksums_of(state.request())
        except InputError:
            return True
        outdated = bool(checksums.of_all != graded["all"])
        if checksums.of_series == graded["series"]:
            outputs.mark_row(result, outdated=outdated)
        return outdated

    def _packed(self, request: Request) -> Generator[None, None, tuple[Request, Checksums]]:
        check_still_in_scene(request)
        packages.ensure()
        return (yield from packed(request, self.runner.worker.folder))


@cache
def session() -> Session:
    return Session()


def _reusable_maps(checksums: Checksums) -> list[str]:
    """Files can change unseen, and the enhancement map depends on the regions."""
    if not checksums.series_are_nodes:
        return []
    return [name for name in outputs.maps_of(checksums.of_series) if name != "enhancement"]


def _with_found_parts(
    request: Request, graded: Graded, checksums: Checksums
) -> Generator[None, None, Any]:
    """Puts what was found into the scene. Returns the node that holds it, or None."""
    if graded.parts is None:
        return None
    origin = graded.result.provenance["segmentation"]
    if graded.result.provenance["mask"] is None:
        return segments.add_automatic(graded.parts, state.reference_node(request))
    drawn: Any = request.options.mask
    labels = request.options.labels
    if state.is_node(drawn) and checksums.of("mask") != (yield from node_checksum([drawn], labels)):
        return None  # it was edited while the worker ran
    if origin == Origin.CORRECTED:
        state.hide_mask()
        return segments.add_corrected(graded.parts, state.reference_node(request), drawn)
    if labels or not isinstance(drawn, slicer.vtkMRMLSegmentationNode):
        return None
    segments.add_found(drawn, graded.parts)
    return drawn


def _feature_row(name: str, values: list[float]) -> dict[str, Any]:
    if len(values) == 1:
        return {"feature": name, "value": values[0]}
    return {"feature": name, **{f"slice {n}": value for n, value in enumerate(values, 1)}}
