"""The volumes in the scene that belong to one patient."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import slicer

from GliomaGraderLib.io.series_words import kind_from_name
from GliomaGraderModule.scene import maps, shelf, state, volume_nodes

_KINDS = ("vtkMRMLScalarVolumeNode", "vtkMRMLSequenceNode")
_SERIES_FOLDERS = ("anat", "dwi", "perf")  # as BIDS has them


def by_patient() -> list[list[Any]]:
    """Those of the volume in the first slice view come first, or else those loaded last."""
    nodes = [
        node for kind in _KINDS for node in slicer.util.getNodesByClass(kind) if _is_series(node)
    ]
    groups: dict[Hashable, list[Any]] = defaultdict(list)
    for node in nodes:
        groups[_origin(node)].append(node)
    layers = slicer.mrmlScene.GetSingletonNode("Red", "vtkMRMLSliceCompositeNode")
    shown = layers and slicer.mrmlScene.GetNodeByID(layers.GetBackgroundVolumeID() or "")
    in_view = _origin(shown) if shown else None
    latest_first = list(reversed(groups))
    return [groups[key] for key in sorted(latest_first, key=lambda key: key != in_view)]


def _is_series(node: Any) -> bool:
    return not (
        node.IsA("vtkMRMLLabelMapVolumeNode")
        or node.GetAttribute(maps.OUTPUT)
        or node.GetHideFromEditors()
        or slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)
    )


def _origin(node: Any) -> Hashable:
    """The study that we opened it with, its DICOM study, or its folder."""
    for holder in (state.parameter_node(create=True), *shelf.shelved()):
        if node in state.nodes("own", holder) and state.stored("opened_from", holder):
            return str(holder.GetID())
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(_proxy_of(node) or node)
    if item and (study_uid := hierarchy.GetItemUID(hierarchy.GetItemParent(item), "DICOM")):
        return str(study_uid)
    if (path := volume_nodes.file_of(node)) is None:
        return "in memory"
    folder = path.parent
    is_of_one_series = folder.name in _SERIES_FOLDERS or kind_from_name(folder.name)
    return folder.parent if is_of_one_series else folder


def _proxy_of(node: Any) -> Any:
    """The DICOM module files a sequence's proxy under the study, and not the sequence."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return None
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(node)
    return browser and browser.GetProxyNode(node)
