"""A request with nodes, as one that the worker can read."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderModule.scene import segments, state, volume_nodes
from GliomaGraderModule.scene.checksums import Checksums, volume_checksum
from GliomaGraderModule.worker.frames import FramesFile
from GliomaGraderModule.worker.process import Worker


def packed(request: Request, worker: Worker) -> Generator[None, None, tuple[Request, Checksums]]:
    """Volumes become files of the worker's, which are written again only if they have changed."""
    checksums = Checksums(request)
    replacements: dict[str, Any] = {}
    in_use = set()
    for keyword, value in request.keywords().items():
        if not (nodes := state.nodes_in(value)):
            continue
        if nodes[0].IsA("vtkMRMLSegmentationNode"):
            drawing = yield from segments.drawing_of(nodes[0], request.options.labels)
            replacements[keyword] = drawing if drawing.segments else None
            checksums.add(keyword, segments.checksum(drawing))
            continue
        sources: list[Path | FramesFile] = []
        combined = ""
        for node in nodes:
            file, checksum = yield from filed(node, worker)
            in_use.add(file)
            combined += checksum
            has_frames = keyword in ("dwi", "dynamic")
            whole_file = volume_nodes.file_with_dropped_frames(node) if has_frames else None
            sources.append(whole_file or file)
        replacements[keyword] = sources if keyword == "dwi" else sources[0]
        checksums.add(keyword, combined)
    for key in [key for key, file in worker.files.items() if file not in in_use]:
        worker.files.pop(key).path.unlink()
    return request.changed(**replacements), checksums


def check_still_in_scene(request: Request) -> None:
    for value in request.keywords().values():
        for node in state.nodes_in(value):
            if not slicer.mrmlScene.IsNodePresent(node):
                raise InputError(f"'{node.GetName()}' is no longer in the scene.")


def filed(
    node: Any, worker: Worker, source: FramesFile | None = None
) -> Generator[None, None, tuple[FramesFile, str]]:
    """The node's file and checksum. `source` is the file that it has just been made from."""
    checksum = yield from volume_checksum(node, trust_events=False)
    if (key := (node.GetID(), checksum)) not in worker.files:
        worker.files[key] = source or (
            yield from FramesFile.writing(volume_nodes.frames_of(node), worker.folder)
        )
    return worker.files[key], checksum
