"""Making segmentations and segments. The user's own are only ever read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.geometry import Grid, Mask
from GliomaGraderLib.core.vocabulary import (
    COLOURS,
    CORRECTED_TAG,
    FOUND_TAG,
    GUESSED_TAG,
    ROLE_TAG,
    ROLE_TITLES,
    TUMOUR_ROLES,
    Role,
)
from GliomaGraderLib.io.masks import segment_tags
from GliomaGraderModule.scene import own_nodes
from GliomaGraderModule.scene.coordinates import ras_matrix, to_world
from GliomaGraderModule.scene.segments import LABELMAP, roles_of
from GliomaGraderModule.worker.messages import Parts

_OTHER_COLOURS = {
    Role.TUMOUR: (0.45, 0.85, 0.45),
    Role.REFERENCE: (0.85, 0.85, 0.85),
    Role.OTHER: (1.0, 0.6, 0.1),
}


def new_segmentation(title: str, reference: Any) -> Any:
    node = own_nodes.add("vtkMRMLSegmentationNode", title)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0)  # a tint would change the signal that is judged
    for parameter in ("Conversion method", "SurfaceNets smoothing"):
        node.GetSegmentation().SetConversionParameter(parameter, "1")  # the fast 3D surface
    if reference is not None:
        node.SetReferenceImageGeometryParameterFromVolumeNode(reference)
    return node


def add_segment(
    node: Any,
    name: str,
    role: Role,
    voxels: tuple[Grid, Mask] | None = None,
    tags: Mapping[str, str] | None = None,
) -> str:
    """Returns its id."""
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*(COLOURS | _OTHER_COLOURS)[role])
    for tag, text in {ROLE_TAG: role.value, **(tags or {})}.items():
        segment.SetTag(tag, text)
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetDimensions(*(voxels[0].size if voxels else (0, 0, 0)))
    labelmap.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    if voxels is not None:
        grid, mask = voxels
        vtk_to_numpy(labelmap.GetPointData().GetScalars())[:] = mask.ravel()
        labelmap.SetImageToWorldMatrix(
            slicer.util.vtkMatrixFromArray(np.linalg.inv(to_world(node)) @ ras_matrix(grid))
        )
    segment.AddRepresentation(LABELMAP, labelmap)
    node.GetSegmentation().AddSegment(segment)
    return str(node.GetSegmentation().GetSegmentIdBySegment(segment))


def add_automatic(parts: Parts, reference: Any) -> Any:
    return _add_parts(new_segmentation("Tumour, automatic", reference), parts)


def add_corrected(parts: Parts, reference: Any, drawn: Any) -> Any:
    """A new node, since the user's stays as it is. Its segments that are no tumour come along."""
    node = new_segmentation("Tumour, corrected", reference)
    parts = replace(parts, tags=parts.tags | {CORRECTED_TAG: "1"})
    if not isinstance(drawn, slicer.vtkMRMLSegmentationNode):
        return _add_parts(node, parts)
    node.SetAndObserveTransformNodeID(drawn.GetTransformNodeID())
    _add_parts(node, parts)
    for key, role in roles_of(drawn).items():
        if role not in TUMOUR_ROLES:
            node.GetSegmentation().CopySegmentFromSegmentation(drawn.GetSegmentation(), key)
    return node


def _add_parts(node: Any, parts: Parts) -> Any:
    for role, mask in reversed(parts.masks.items()):
        add_segment(node, ROLE_TITLES[role], role, (parts.grid, mask), parts.tags)
    return node


def add_found(node: Any, parts: Parts) -> None:
    for role, mask in parts.masks.items():
        if mask.any():
            add_segment(
                node, f"{ROLE_TITLES[role]} (found)", role, (parts.grid, mask), {FOUND_TAG: "1"}
            )


def add_drawing(drawing: Drawing, reference: Any) -> Any:
    node = new_segmentation("Tumour", reference)
    parts = {role: drawing.union(role) for role in TUMOUR_ROLES}
    tags = segment_tags(
        parts,
        complete=drawing.began_complete,
        automatic=drawing.automatic,
        reviewed=drawing.reviewed,
    )
    tags |= {GUESSED_TAG: "1"} if drawing.guessed else {}
    for segment in drawing.segments:
        name = segment.name if segment.is_named else ROLE_TITLES[segment.role]
        add_segment(node, name, segment.role, (drawing.grid, segment.mask), tags)
    return node
