"""Whether the inputs are still those of a result. Saved scenes hold these values."""

import json
import zlib
from collections.abc import Generator
from typing import Any

from GliomaGraderLib.core.options import IMAGE_KEYWORDS, Request
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderModule.scene import segments, state, volume_nodes

_of_volumes: dict[str, tuple[object, str]] = {}  # by node, with what it was taken from


class Checksums:
    """A request's plain values, and a checksum of the content in place of each node."""

    def __init__(self, request: Request) -> None:
        """Without the nodes, which take time: `add` each, or use `checksums_of`."""
        keywords = request.keywords()
        self._values = {name: v for name, v in keywords.items() if not state.nodes_in(v)}
        self.series_are_nodes = self._values.keys().isdisjoint({"folder", *SERIES_TITLES})
        self._values["nodes only"] = self.series_are_nodes

    def add(self, keyword: str, checksum: str) -> None:
        self._values[keyword] = checksum

    def forget(self, keyword: str) -> None:
        self._values.pop(keyword, None)

    def of(self, keyword: str) -> Any:
        return self._values.get(keyword)

    @property
    def of_series(self) -> str:
        """Of all that decides the aligned study."""
        return _combined({name: v for name, v in self._values.items() if name in IMAGE_KEYWORDS})

    @property
    def of_all(self) -> str:
        return _combined(self._values)


def checksums_of(request: Request) -> Generator[None, None, Checksums]:
    """As far as the scene has announced its changes. Packing for a grade reads every voxel."""
    checksums = Checksums(request)
    for keyword, value in request.keywords().items():
        if nodes := state.nodes_in(value):
            checksums.add(keyword, (yield from node_checksum(nodes, request.options.labels)))
    return checksums


def node_checksum(nodes: list[Any], labels: str | None) -> Generator[None, None, str]:
    found = ""
    for node in nodes:
        if node.IsA("vtkMRMLSegmentationNode"):
            found += segments.checksum((yield from segments.drawing_of(node, labels)))
        else:
            found += yield from volume_checksum(node, trust_events=True)
    return found


def volume_checksum(node: Any, *, trust_events: bool) -> Generator[None, None, str]:
    frames = volume_nodes.frames_of(node)
    stamp = (volume_nodes.modified_times(node), frames.grid, frames.b_values, frames.times_s)
    known = _of_volumes.get(node.GetID())
    if not (trust_events and known and known[0] == stamp):
        known = _of_volumes[node.GetID()] = (stamp, (yield from volume_nodes.checksum(frames)))
    return known[1]


def _combined(values: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(values, sort_keys=True, default=str).encode()):08x}"
