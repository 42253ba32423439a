"""The inputs and the last result, kept in the module's parameter node so that scenes save them.

With a `holder`, a function is about that study on the shelf, and not about the current one.
"""

import json
from typing import Any

import slicer

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import SERIES_TITLES, SUFFICIENT_SERIES

NODE_INPUTS = (*SERIES_TITLES, "mask")
_MODULE = "GliomaGrader"


def is_node(value: Any) -> bool:
    return isinstance(value, slicer.vtkMRMLNode)


def nodes_in(value: Any) -> list[Any]:
    return [
        each for each in (value if isinstance(value, list | tuple) else [value]) if is_node(each)
    ]


def parameter_node(*, create: bool) -> Any:
    scene = slicer.mrmlScene
    node = scene.GetSingletonNode(_MODULE, "vtkMRMLScriptedModuleNode")
    if node is None and create:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(_MODULE)
        node.SetAttribute("ModuleName", _MODULE)
        node.SetName(_MODULE)
        node = scene.AddNode(node)
    return node


def inputs(holder: Any = None) -> dict[str, Any]:
    """The keywords of `grade` that are set; `dwi` is a list."""
    keywords: dict[str, Any] = stored("options", holder) or {}
    for name in NODE_INPUTS:
        if found := nodes(name, holder):
            keywords[name] = found if name == "dwi" else found[0]
    return keywords


def request() -> Request:
    return Request.from_keywords(inputs())


def set_request(request: Request) -> None:
    keywords = request.keywords()
    plain = {name: value for name, value in keywords.items() if not nodes_in(value)}
    another_mask = nodes_in(keywords.get("mask")) != nodes("mask")
    with slicer.util.NodeModify(parameter_node(create=True)):
        if another_mask:
            set_visible("mask", False)
        for name in NODE_INPUTS:
            set_nodes(name, nodes_in(keywords.get(name)))
        if another_mask:
            set_visible("mask", True)
        store("options", dict(sorted(plain.items())))
        if is_node(keywords.get("t1c")):
            store("last_t1c", keywords["t1c"].GetID())


def update_inputs(**changes: Any) -> None:
    set_request(request().changed(**changes))


def reference_node(request: Request) -> Any:
    """The node of the series that regions are drawn on, or None."""
    sources = (getattr(request.images, name) for name in SUFFICIENT_SERIES)
    return next(filter(is_node, sources), None)


def segmentation() -> Any:
    """The mask, if it is a segmentation node."""
    node = node_for("mask")
    return node if isinstance(node, slicer.vtkMRMLSegmentationNode) else None


def set_visible(slot: str, visible: bool) -> None:
    if (node := node_for(slot)) is not None and node.GetDisplayNode():
        node.GetDisplayNode().SetVisibility(visible)


def label(holder: Any = None) -> str:
    """What the study is called: the user's label, its neutral code, or else its number."""
    named = (
        (stored("options", holder) or {}).get("id"),
        (stored("views", holder) or {}).get("label"),
        (stored("result", holder) or {}).get("id"),
    )
    return str(next(filter(None, named), f"study {stored('number', holder) or 1}"))


def nodes(slot: str, holder: Any = None) -> list[Any]:
    """A slot is a node reference of the parameter node: an input, or a table or chart of ours."""
    node = holder or parameter_node(create=False)
    count = node.GetNumberOfNodeReferences(slot) if node else 0
    return list(filter(None, (node.GetNthNodeReference(slot, n) for n in range(count))))


def node_for(slot: str) -> Any:
    return next(iter(nodes(slot)), None)


def set_nodes(slot: str, referenced: list[Any], holder: Any = None) -> None:
    if nodes(slot, holder) != referenced:
        node = holder or parameter_node(create=True)
        node.RemoveNodeReferenceIDs(slot)
        for each in referenced:
            node.AddNodeReferenceID(slot, each.GetID())


def stored(name: str, holder: Any = None) -> Any:
    node = holder or parameter_node(create=False)
    return decoded(node.GetParameter(name) if node else None)


def store(name: str, value: Any, holder: Any = None) -> None:
    (holder or parameter_node(create=True)).SetParameter(name, encoded(value))


def encoded(value: Any) -> str:
    """In hexadecimal, because the scene file does not escape every character of a text."""
    return json.dumps(value, default=str).encode().hex()


def decoded(text: str | None) -> Any:
    return json.loads(bytes.fromhex(text)) if text else None


def result() -> Result | None:
    found = stored("result")
    return Result.from_dict(found) if found else None
