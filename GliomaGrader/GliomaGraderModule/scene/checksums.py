"""Whether the inputs are still those of a result. Saved scenes hold these values."""

import json
import zlib
from collections.abc import Generator
from typing import Any

from GliomaGraderLib.core.options import IMAGE_KEYWORDS, Request
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderModule.scene import segments, state, volume_nodes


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
            found += yield from volume_nodes.checksum(volume_nodes.frames_of(node))
    return found


def _combined(values: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(values, sort_keys=True, default=str).encode()):08x}"
