"""The maps and the aligned copies of the current study, as volume nodes."""

from collections.abc import Generator
from typing import Any

import slicer

from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderModule.scene import own_nodes, shelf, state, volume_nodes
from GliomaGraderModule.scene.checksums import Checksums
from GliomaGraderModule.worker.messages import InScene, Views

OUTPUT = "GliomaGrader.Output"  # the checksum of the series, and the map's name
_WINDOWED = "GliomaGrader.Windowed"
_TITLES = {"adc": "ADC map", "enhancement": "Enhancement map", "mismatch": "T2-FLAIR ratio"}


def current() -> dict[str, Any]:
    """By name."""
    series = (state.stored("views") or state.stored("graded") or {}).get("series")
    marked = (
        (*(node.GetAttribute(OUTPUT) or "").partition(" ")[::2], node)
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    )
    # The same study may be open twice.
    others = [node for holder in shelf.shelved() for node in state.nodes("own", holder)]
    return {name: node for of, name, node in marked if of == series and node not in others}


def are_complete(checksums: Checksums) -> bool:
    views = state.stored("views")
    return (
        bool(views)
        and views["series"] == checksums.of_series
        and set(views["maps"]) <= set(current())
    )


def reusable(checksums: Checksums) -> InScene:
    """Files can change unseen."""
    if not (checksums.series_are_nodes and are_complete(checksums)):
        return InScene()
    return InScene(tuple(current()), state.stored("views")["gain"])


def take_in(views: Views, checksums: Checksums) -> Generator[None, None, None]:
    existing = current()
    for name in existing.keys() - views.map_names:
        slicer.mrmlScene.RemoveNode(existing.pop(name))
    for name, file in views.maps.items():
        if name not in existing:
            title = _TITLES.get(name) or f"{SERIES_TITLES[name]} aligned"
            existing[name] = own_nodes.add("vtkMRMLScalarVolumeNode", title)
        yield from volume_nodes.filling(existing[name], file.frames())
        file.path.unlink()
    for name, node in existing.items():
        node.SetAttribute(OUTPUT, f"{checksums.of_series} {name}")
    loaded = {n: node for n in views.windows if (node := state.node_for(n)) in state.nodes("own")}
    for name, node in (loaded | existing).items():
        _set_window(node, views.windows[name])
    state.store(
        "views",
        {
            "series": checksums.of_series,
            "maps": views.map_names,
            "gain": views.gain,
            "label": views.label,
            "frame": vars(views.frame),
            "stated_age_years": views.stated_age_years,
            "doubts": views.doubts,
        },
    )
    own_nodes.relabel()


def _set_window(node: Any, window: tuple[float, float]) -> None:
    """Only once, so that a window that the user has set stays."""
    if node.GetAttribute(_WINDOWED) is None:
        node.SetAttribute(_WINDOWED, "1")
        node.GetDisplayNode().SetWindowLevelMinMax(*window)
