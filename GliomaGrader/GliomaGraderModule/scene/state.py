"""The inputs and the last result, kept in the module's parameter node so that scenes save them."""

import json
from collections.abc import Mapping
from typing import Any

import slicer

from GliomaGraderLib.core.result import Result

NODE_INPUTS = ("t1", "t1c", "t2", "flair", "dwi", "adc", "dynamic", "mask")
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


def inputs() -> dict[str, Any]:
    """The keywords of `grade`; `dwi` is a list."""
    keywords: dict[str, Any] = stored("options") or {}
    for name in NODE_INPUTS:
        if found := nodes(name):
            keywords[name] = found if name == "dwi" else found[0]
    return keywords


def set_inputs(keywords: Mapping[str, Any]) -> None:
    options = {}
    with slicer.util.NodeModify(parameter_node(create=True)):
        for name in {*NODE_INPUTS, *keywords}:
            value = keywords.get(name)
            found = nodes_in(value)
            if name in NODE_INPUTS:
                set_nodes(name, found)
            if not found and value is not None and value is not False and value != []:
                options[name] = value
        store("options", dict(sorted(options.items())))
        if is_node(keywords.get("t1c")):
            store("last_t1c", keywords["t1c"].GetID())


def update_inputs(**changes: Any) -> None:
    set_inputs(inputs() | changes)


def nodes(role: str) -> list[Any]:
    node = parameter_node(create=False)
    count = node.GetNumberOfNodeReferences(role) if node else 0
    return list(filter(None, (node.GetNthNodeReference(role, n) for n in range(count))))


def node_for(role: str) -> Any:
    return next(iter(nodes(role)), None)


def set_nodes(role: str, referenced: list[Any]) -> None:
    if nodes(role) != referenced:
        node = parameter_node(create=True)
        node.RemoveNodeReferenceIDs(role)
        for each in referenced:
            node.AddNodeReferenceID(role, each.GetID())


def stored(name: str) -> Any:
    node = parameter_node(create=False)
    text = node.GetParameter(name) if node else ""
    return json.loads(bytes.fromhex(text)) if text else None


def store(name: str, value: Any) -> None:
    # In hexadecimal, because the scene file does not escape every character in a parameter.
    text = json.dumps(value, default=str).encode().hex()
    parameter_node(create=True).SetParameter(name, text)


def result() -> Result | None:
    found = stored("result")
    return Result.from_json(json.dumps(found)) if found else None
