"""Reading segmentation nodes."""

import zlib
from collections.abc import Generator
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from GliomaGraderLib.core.drawing import Drawing, StoredSegment
from GliomaGraderLib.core.geometry import Grid, Mask, bounding_box, regridded
from GliomaGraderLib.core.vocabulary import (
    AUTOMATIC_TAG,
    COMPLETE_TAG,
    CORRECTED_TAG,
    FOUND_TAG,
    GUESSED_TAG,
    REVIEWED_TAG,
    ROLE_TAG,
    Role,
)
from GliomaGraderLib.io.masks import named_drawing, segment_roles
from GliomaGraderModule.scene.coordinates import grid_from_ras, to_world
from GliomaGraderModule.worker.frames import finished

LABELMAP = "Binary labelmap"
_TAGS = (ROLE_TAG, COMPLETE_TAG, FOUND_TAG, GUESSED_TAG, AUTOMATIC_TAG, REVIEWED_TAG, CORRECTED_TAG)


def segments_of(node: Any) -> dict[str, Any]:
    segmentation = node.GetSegmentation()
    return {name: segmentation.GetSegment(name) for name in segmentation.GetSegmentIDs()}


def tags_of(segment: Any) -> dict[str, str]:
    value = vtk.reference("")
    return {tag: str(value) for tag in _TAGS if segment.GetTag(tag, value)}


def roles_of(node: Any) -> dict[str, Role]:
    """For each segment's id, as grading will take it."""
    _, stored = finished(_stored(node))
    return dict(zip(segments_of(node), segment_roles(stored), strict=True))


def drawing_of(node: Any, labels: str | None = None) -> Generator[None, None, Drawing]:
    grid, stored = yield from _stored(node)
    return named_drawing(f"'{node.GetName()}'", grid, stored, labels)


def drawing_now(node: Any) -> Drawing:
    return finished(drawing_of(node))


def _stored(node: Any) -> Generator[None, None, tuple[Grid, list[StoredSegment]]]:
    """All segments on one grid: the finest of theirs."""
    segmentation = node.GetSegmentation()
    world = to_world(node)
    if not segmentation.ContainsRepresentation(LABELMAP):
        segmentation = slicer.vtkSegmentation()
        segmentation.DeepCopy(node.GetSegmentation())
        segmentation.CreateRepresentation(LABELMAP)
    found = []
    for segment in [segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()]:
        found.append(
            (segment.GetName(), segment.GetLabelValue(), tags_of(segment), _voxels(segment, world))
        )
        yield
    grids = [placed[0] for *_, placed in found if placed]
    grid = Grid((1, 1, 1), (1, 1, 1), (0, 0, 0))
    if grids:
        finest = min(grids, key=lambda each: round(each.voxel_ml, 9))
        corners_mm = np.vstack([each.corners_mm() for each in grids])
        grid = finest.covering(corners_mm)
    stored = [
        StoredSegment(
            name,
            value,
            regridded(placed[1], placed[0], grid) if placed else np.zeros(grid.shape, bool),
            tags,
        )
        for name, value, tags, placed in found
    ]
    return grid, stored


def checksum(drawing: Drawing) -> str:
    position = (np.round(drawing.grid.corners_mm(), 2) + 0.0).tolist()
    described = [(s.name, s.role.value, zlib.crc32(s.mask.tobytes())) for s in drawing.segments]
    return f"{zlib.crc32(repr((position, described, drawing.names_enhancement)).encode()):08x}"


def _voxels(segment: Any, world: Any) -> tuple[Grid, Mask] | None:
    labelmap = segment.GetRepresentation(LABELMAP)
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
