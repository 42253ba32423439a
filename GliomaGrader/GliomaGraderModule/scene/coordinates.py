"""Slicer's RAS matrices and the library's LPS grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])


def to_world(node: Any) -> Array:
    """The node's parent transforms as one matrix."""
    matrix = vtk.vtkMatrix4x4()
    parent = node.GetParentTransformNode() if node.IsA("vtkMRMLTransformableNode") else None
    if parent and not parent.IsTransformToWorldLinear():
        raise InputError(
            f"'{node.GetName()}' is under a non-linear transform: harden it on a copy first."
        )
    if parent:
        parent.GetMatrixTransformToWorld(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def grid_from_ras(ijk_to_ras: Array, shape: tuple[int, ...]) -> Grid:
    lps = _FLIP @ ijk_to_ras
    return Grid.of_steps(shape[::-1], lps[:3, :3], lps[:3, 3])


def ras_matrix(grid: Grid) -> Array:
    lps = np.eye(4)
    lps[:3, :3] = grid.steps_mm
    lps[:3, 3] = grid.origin_mm
    return np.asarray(_FLIP @ lps)


def ras_point(point_mm: Sequence[float] | Array) -> list[float]:
    return [-point_mm[0], -point_mm[1], point_mm[2]]
