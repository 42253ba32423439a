"""The jobs that the panel and the console share, and whether the last result still holds."""

import atexit
import json
import zlib
from collections.abc import Generator, Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Images, split_keywords
from GliomaGraderLib.core.result import Result
from GliomaGraderModule import packages
from GliomaGraderModule.scene import outputs, segments, state, tables, volume_nodes
from GliomaGraderModule.scene.coordinates import ras_point
from GliomaGraderModule.worker import messages
from GliomaGraderModule.worker.messages import Graded, Parcel
from GliomaGraderModule.worker.runner import Call, Job, Runner

Keywords = Mapping[str, Any]
Checksums = dict[str, Any]
_IMAGE_KEYWORDS = {field.name for field in fields(Images)}


class Session:
    def __init__(self) -> None:
        self.runner = Runner()
        slicer.mrmlScene.AddObserver(
            slicer.mrmlScene.StartCloseEvent, lambda *_: self.runner.stop()
        )
        atexit.register(self.runner.stop_worker)

    def grading(
        self, keywords: Keywords, out: Path | None = None, dicom: bool = False
    ) -> Job[Result]:
        sent, checksums = yield from self._packed(keywords)
        series = _combined(checksums, images_only=True)
        have = (
            [name for name in outputs.maps_of(series) if name != "enhancement"]
            if checksums["nodes only"]
            else []
        )
        graded: Graded = yield Call("grade", (sent, have, out, dicom))
        _check_still_in_scene(keywords)
        drawn: Any = keywords.get("mask")
        unchanged = state.is_node(drawn) and checksums["mask"] == (
            yield from _checksum("mask", keywords)
        )
        changes = {}
        if graded.parts and graded.result.provenance["segmentation"] == "automatic":
            changes["mask"] = segments.add_automatic(graded.parts, _reference(keywords))
        elif (
            graded.parts
            and unchanged
            and drawn.IsA("vtkMRMLSegmentationNode")
            and not keywords.get("labels")
        ):
            segments.add_found(drawn, graded.parts)
            changes["mask"] = drawn
        if changes:
            checksums["mask"] = yield from _checksum("mask", changes)
        yield from outputs.show_maps(graded.maps, series, graded.result.id)
        outputs.record(graded.result)
        centre_ras = graded.centre_mm and ras_point(graded.centre_mm)
        with slicer.util.NodeModify(state.parameter_node(create=True)):
            state.set_inputs({**keywords, **changes})
            state.store("result", graded.result.to_dict())
            state.store(
                "graded", {"series": series, "all": _combined(checksums), "centre_ras": centre_ras}
            )
        return graded.result

    def segmenting(self, keywords: Keywords) -> Job[Any]:
        """Always into a new node, so that nothing of the user's is overwritten."""
        images = {name: value for name, value in keywords.items() if name not in ("mask", "labels")}
        sent, _ = yield from self._packed(images)
        parts = yield Call("segment", (sent,))
        _check_still_in_scene(images)
        node = segments.add_automatic(parts, _reference(images))
        if (previous := state.node_for("mask")) is not None and previous.GetDisplayNode():
            previous.GetDisplayNode().SetVisibility(False)
        state.set_inputs({**images, "mask": node})
        return node

    def extracting(self, keywords: Keywords, feature_set: str) -> Job[Any]:
        sent, _ = yield from self._packed(keywords)
        columns = yield Call("features", (sent, feature_set))
        rows = [
            {
                "feature": name,
                **{
                    "value" if len(values) == 1 else f"slice {n + 1}": v
                    for n, v in enumerate(values)
                },
            }
            for name, values in columns.items()
        ]
        return tables.new_table(f"{feature_set} features", rows)

    def researching(self, function: str, keywords: Keywords) -> Job[Any]:
        """`batch`, `train` or `evaluate` of the library. A batch's rows also go to a table node."""
        if function == "train":
            packages.ensure("cnn" if keywords.get("recipe") == "cnn-svm" else "train")
        packages.ensure("cluster" if keywords.get("scheduler") else None)
        outcome = yield Call("library", (function, dict(keywords)))
        if function == "batch":
            state.set_nodes("cohort", [tables.new_table("GliomaGrader cohort", outcome)])
        return outcome

    def checking(self) -> Generator[None, None, bool]:
        """Whether an input differs from when the last result was made. Marks its table row."""
        graded, result, keywords = state.stored("graded"), state.result(), state.inputs()
        if result is None:
            return False
        checksums = _plain(keywords)
        try:
            for name in state.NODE_INPUTS:
                if state.nodes_in(keywords.get(name)):
                    checksums[name] = yield from _checksum(name, keywords)
        except InputError:
            return True
        outdated = _combined(checksums) != graded["all"]
        if _combined(checksums, images_only=True) == graded["series"]:
            outputs.mark_row(result, outdated=outdated)
        return bool(outdated)

    def _packed(
        self, keywords: Keywords
    ) -> Generator[None, None, tuple[dict[str, Any], Checksums]]:
        """The keywords with parcels and a drawing for nodes, and a checksum for each."""
        split_keywords(dict(keywords))
        _check_still_in_scene(keywords)
        packages.ensure()
        folder, sent, checksums = self.runner.worker.folder, dict(keywords), _plain(keywords)
        kept = set()
        for name in state.NODE_INPUTS:
            if not (nodes := state.nodes_in(keywords.get(name))):
                continue
            if nodes[0].IsA("vtkMRMLSegmentationNode"):
                drawing = yield from segments.drawing_of(nodes[0], keywords.get("labels"))
                sent[name], checksums[name] = (
                    drawing if drawing.segments else None,
                    segments.checksum(drawing),
                )
                continue
            sources: list[Any] = []
            checksums[name] = ""
            for node in nodes:
                frames = volume_nodes.frames_of(node)
                checksums[name] += (own := volume_nodes.checksum(frames))
                kept.add(path := folder / f"{node.GetID()}-{own}.parcel")
                if not path.exists():
                    messages.save(path, frames)
                whole_file = name in ("dwi", "dynamic") and volume_nodes.file_with_dropped_frames(
                    node
                )
                sources.append(whole_file or Parcel(path))
                yield
            sent[name] = sources if name == "dwi" else sources[0]
        for path in set(folder.glob("*.parcel")) - kept:
            path.unlink()
        return sent, checksums


@cache
def session() -> Session:
    return Session()


def _plain(keywords: Keywords) -> Checksums:
    given = {
        n: v
        for n, v in keywords.items()
        if v is not None and v is not False and not state.nodes_in(v)
    }
    return given | {"nodes only": not given.keys() & {"folder", *state.NODE_INPUTS[:-1]}}


def _checksum(name: str, keywords: Keywords) -> Generator[None, None, str]:
    found = ""
    for node in state.nodes_in(keywords[name]):
        if node.IsA("vtkMRMLSegmentationNode"):
            found += segments.checksum(
                (yield from segments.drawing_of(node, keywords.get("labels")))
            )
        else:
            found += volume_nodes.checksum(volume_nodes.frames_of(node))
            yield
    return found


def _combined(checksums: Checksums, *, images_only: bool = False) -> str:
    chosen = {
        name: value
        for name, value in checksums.items()
        if name in _IMAGE_KEYWORDS or not images_only
    }
    return f"{zlib.crc32(json.dumps(chosen, sort_keys=True, default=str).encode()):08x}"


def _reference(keywords: Keywords) -> Any:
    return next(
        (node for name in ("t1c", "flair", "adc") for node in state.nodes_in(keywords.get(name))),
        None,
    )


def _check_still_in_scene(keywords: Keywords) -> None:
    for value in keywords.values():
        for node in state.nodes_in(value):
            if not slicer.mrmlScene.IsNodePresent(node):
                raise InputError(f"'{node.GetName()}' is no longer in the scene.")
