"""Segmentation nodes as a `Drawing`, and new segments. The user's own are only ever read."""

import zlib
from collections.abc import Generator, Mapping
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from GliomaGraderLib.core.drawing import Drawing, StoredSegment
from GliomaGraderLib.core.geometry import Grid, Mask, bounding_box, regridded
from GliomaGraderLib.core.vocabulary import (
    AUTOMATIC_TAG,
    COLOURS,
    COMPLETE_TAG,
    FOUND_TAG,
    GUESSED_TAG,
    REVIEWED_TAG,
    ROLE_TAG,
    ROLE_TITLES,
    TUMOUR_ROLES,
    Role,
)
from GliomaGraderLib.io.masks import named_drawing, segment_roles, segment_tags
from GliomaGraderModule.scene.coordinates import grid_from_ras, ras_matrix, to_world
from GliomaGraderModule.worker.messages import Parts

_LABELMAP = "Binary labelmap"
_TAGS = (ROLE_TAG, COMPLETE_TAG, FOUND_TAG, GUESSED_TAG, AUTOMATIC_TAG, REVIEWED_TAG)


def segments_of(node: Any) -> dict[str, Any]:
    segmentation = node.GetSegmentation()
    return {name: segmentation.GetSegment(name) for name in segmentation.GetSegmentIDs()}


def tags_of(segment: Any) -> dict[str, str]:
    value = vtk.reference("")
    return {tag: str(value) for tag in _TAGS if segment.GetTag(tag, value)}


def roles_of(node: Any) -> dict[str, Role]:
    """For each segment's id, as grading will take it."""
    segments = segments_of(node)
    described = {key: (segment.GetName(), tags_of(segment)) for key, segment in segments.items()}
    drawn = [key for key, segment in segments.items() if not _surely_empty(segment)]
    roles = dict(zip(described, segment_roles(list(described.values())), strict=True))
    return roles | dict(zip(drawn, segment_roles([described[key] for key in drawn]), strict=True))


def drawing_of(node: Any, labels: str | None = None) -> Generator[None, None, Drawing]:
    segmentation = node.GetSegmentation()
    world = to_world(node)
    if not segmentation.ContainsRepresentation(_LABELMAP):
        segmentation = slicer.vtkSegmentation()
        segmentation.DeepCopy(node.GetSegmentation())
        segmentation.CreateRepresentation(_LABELMAP)
    found = []
    for segment in [segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()]:
        found.append(
            (segment.GetName(), segment.GetLabelValue(), tags_of(segment), _voxels(segment, world))
        )
        yield
    grids = [placed[0] for *_, placed in found if placed]
    if not grids:
        return Drawing(f"'{node.GetName()}'", Grid((1, 1, 1), (1, 1, 1), (0, 0, 0)), ())
    finest = min(grids, key=lambda grid: round(grid.voxel_ml, 9))
    grid = finest.cropped(
        finest.box_around(np.vstack([each.corners_mm() for each in grids]), clip=False)
    )
    stored = [
        StoredSegment(
            name,
            value,
            regridded(placed[1], placed[0], grid) if placed else np.zeros(grid.shape, bool),
            tags,
        )
        for name, value, tags, placed in found
    ]
    return named_drawing(f"'{node.GetName()}'", grid, stored, labels)


def checksum(drawing: Drawing) -> str:
    position = (np.round(drawing.grid.corners_mm(), 2) + 0.0).tolist()
    described = [(s.name, s.role.value, zlib.crc32(s.mask.tobytes())) for s in drawing.segments]
    return f"{zlib.crc32(repr((position, described, drawing.names_enhancement)).encode()):08x}"


def new_segmentation(name: str, reference: Any) -> Any:
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", scene.GenerateUniqueName(name))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.15)
    if reference is not None:
        node.SetReferenceImageGeometryParameterFromVolumeNode(reference)
    return node


def ready_to_draw(reference: Any) -> Any:
    node = new_segmentation("Tumour", reference)
    for role in (Role.ENHANCING, Role.NON_ENHANCING, Role.OEDEMA):
        add_segment(node, ROLE_TITLES[role], role)
    return node


def add_segment(
    node: Any,
    name: str,
    role: Role,
    voxels: tuple[Grid, Mask] | None = None,
    tags: Mapping[str, str] | None = None,
) -> None:
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*COLOURS.get(role, (0.5, 0.68, 0.5)))
    for tag, text in {ROLE_TAG: role.value, **(tags or {})}.items():
        segment.SetTag(tag, text)
    labelmap = slicer.vtkOrientedImageData()
    if voxels is not None:
        grid, mask = voxels
        labelmap.SetDimensions(*grid.size)
        labelmap.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        vtk_to_numpy(labelmap.GetPointData().GetScalars())[:] = mask.ravel()
        labelmap.SetImageToWorldMatrix(
            slicer.util.vtkMatrixFromArray(np.linalg.inv(to_world(node)) @ ras_matrix(grid))
        )
    segment.AddRepresentation(_LABELMAP, labelmap)
    node.GetSegmentation().AddSegment(segment)


def add_automatic(parts: Parts, reference: Any) -> Any:
    return _add_parts(new_segmentation("Tumour (automatic)", reference), parts)


def add_corrected(parts: Parts, reference: Any, drawn: Any) -> Any:
    """A new node, since the user's stays as it is. Its segments that are no tumour come along."""
    node = new_segmentation("Tumour (corrected)", reference)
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


def _surely_empty(segment: Any) -> bool:
    labelmap = segment.GetRepresentation(_LABELMAP)
    return labelmap is not None and labelmap.IsEmpty()


def _voxels(segment: Any, world: Any) -> tuple[Grid, Mask] | None:
    labelmap = segment.GetRepresentation(_LABELMAP)
    if labelmap is None or labelmap.IsEmpty() or not labelmap.GetPointData().GetScalars():
        return None
    values = vtk_to_numpy(labelmap.GetPointData().GetScalars()).reshape(
        labelmap.GetDimensions()[::-1]
    )
    if not (mask := values == segment.GetLabelValue()).any():
        return None
    matrix = vtk.vtkMatrix4x4()
    box = bounding_box(mask)
    labelmap.GetImageToWorldMatrix(matrix)
    first = labelmap.GetExtent()[4::-2]
    placed = tuple(slice(part.start + n, part.stop + n) for part, n in zip(box, first, strict=True))
    grid = grid_from_ras(world @ slicer.util.arrayFromVTKMatrix(matrix), mask.shape)
    return grid.cropped(placed), mask[box].copy()
