"""Several studies in one scene. One is current; each other waits, whole, in a node of its own."""

from collections.abc import Mapping
from typing import Any

import slicer

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderModule.scene import state

_SHELVED = "GliomaGrader.Shelved"
_SLOTS = (*state.NODE_INPUTS, "own", "charts", "hot_spot")
_VALUES = (
    "options",
    "last_t1c",
    "number",
    "opened_from",
    "proposal",
    "choices",
    "views",
    "result",
    "graded",
    "review",
)
_OVERLAYS = ("mask", "hot_spot")


def shelved() -> list[Any]:
    """Without those whose nodes have all been deleted."""
    return [
        holder
        for holder in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        if holder.GetAttribute(_SHELVED) and _has_nodes(holder)
    ]


def begin_study() -> None:
    """Nothing of the previous patient carries over, but for the choice of model."""
    model = state.request().options.model
    _put_aside()
    numbers = [state.stored("number", holder) or 1 for holder in shelved()]
    state.store("number", max(numbers, default=0) + 1)
    state.update_inputs(model=model)


def drop_study() -> None:
    """Forgets the current study. Its nodes stay."""
    for slot in _SLOTS:
        state.set_nodes(slot, [])
    for name in _VALUES:
        state.store(name, None)


def switch_to(holder: Any) -> None:
    with slicer.util.NodeModify(state.parameter_node(create=True)):
        _put_aside()
        _move(holder, None)
    slicer.mrmlScene.RemoveNode(holder)
    for slot in _OVERLAYS:
        state.set_visible(slot, True)


def turn_to(request: Request) -> bool:
    """Makes the study that the request is about the current one. Whether that was another."""
    asked = _images(request.keywords())
    current = _images(state.inputs())
    # Its selector may have been emptied on the way from one T1c to the next.
    last_t1c = state.stored("last_t1c")
    if not _differ(asked, {"t1c": last_t1c} | current if last_t1c else current):
        return False
    known = [h for h in shelved() if (own := _images(state.inputs(h))) and not _differ(asked, own)]
    if known:
        switch_to(known[-1])
    else:
        begin_study()
    return True


def _images(keywords: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: " ".join(node.GetID() for node in state.nodes_in(value)) or str(value)
        for name, value in keywords.items()
        if name in ("folder", *SERIES_TITLES)
    }


def _differ(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Another T1c may be another patient, and so may images of which none is shared."""
    if "t1c" in one and "t1c" in other:
        return one["t1c"] != other["t1c"]
    return bool(one and other) and set(one.values()).isdisjoint(other.values())


def _has_nodes(holder: Any) -> bool:
    return any(state.nodes(slot, holder) for slot in (*state.NODE_INPUTS, "own"))


def _put_aside() -> None:
    for slot in _OVERLAYS:
        state.set_visible(slot, False)
    holder = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", "GliomaGrader study")
    holder.SetAttribute(_SHELVED, "1")
    worth_keeping = state.nodes("own") or state.nodes("mask") or state.stored("result")
    _move(None, holder)
    if not worth_keeping:
        slicer.mrmlScene.RemoveNode(holder)


def _move(source: Any, target: Any) -> None:
    for slot in _SLOTS:
        state.set_nodes(slot, state.nodes(slot, source), target)
        state.set_nodes(slot, [], source)
    for name in _VALUES:
        state.store(name, state.stored(name, source), target)
        state.store(name, None, source)
