"""The nodes that we make for the current study. Their names say whose they are."""

from typing import Any

import slicer

from GliomaGraderModule.scene import state

_TITLE = "GliomaGrader.Title"
_GIVEN_NAME = "GliomaGrader.Name"


def add(kind: str, title: str) -> Any:
    return adopt(slicer.mrmlScene.AddNewNodeByClass(kind), title)


def adopt(node: Any, title: str) -> Any:
    taken = {each.GetAttribute(_TITLE) for each in state.nodes("own")}
    numbered = (f"{title} {number}" for number in range(2, len(taken) + 2))
    node.SetAttribute(_TITLE, next(each for each in (title, *numbered) if each not in taken))
    state.set_nodes("own", [*state.nodes("own"), node])
    _name(node)
    return node


def title_of(node: Any) -> str:
    """Its name, without the study's label that we added."""
    has_our_name = node.GetName() == node.GetAttribute(_GIVEN_NAME)
    return str(node.GetAttribute(_TITLE) if has_our_name else node.GetName())


def relabel() -> None:
    """A name that the user has changed stays."""
    for node in state.nodes("own"):
        if title_of(node) != node.GetName():
            _name(node)


def remove_all() -> None:
    for node in state.nodes("own"):
        slicer.mrmlScene.RemoveNode(node)


def _name(node: Any) -> None:
    name = f"{node.GetAttribute(_TITLE)} ({state.label()})"
    node.SetName(name)
    node.SetAttribute(_GIVEN_NAME, name)
