"""Showing the current study in the review layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.geometry import Array, Grid
from GliomaGraderLib.core.vocabulary import TUMOUR_ROLES, Role
from GliomaGraderLib.measurements.size import key_point_mm
from GliomaGraderModule.scene import layout, maps, segments, state
from GliomaGraderModule.scene.coordinates import ras_matrix, ras_point

_BY_WORTH = ("t1c", "flair", "adc", "enhancement", "mismatch", "t2", "t1")
_BY_PLACE = ("t1c", "flair", "t1", "t2", "mismatch", "adc", "enhancement")
_CAMERA_WIDTHS = 5  # away from the tumour, which then fits a narrow view


def show(*, keep_position: bool = False) -> None:
    """Side by side and linked, in the scan's own plane, through the tumour."""
    volumes = _volumes()
    if not (slicer.app.layoutManager() and volumes):
        return
    keep_position &= layout.is_shown()
    node = state.segmentation()
    drawing = None if node is None else segments.drawing_now(node)
    segmentation = _with_surface(node, drawing)
    chart = state.node_for("charts")
    logics = layout.show(layout.Layout(len(volumes), segmentation is not None, chart is not None))
    for logic, volume in zip(logics, volumes, strict=True):
        layers = logic.GetSliceCompositeNode()
        layers.SetBackgroundVolumeID(volume.GetID())
        layers.SetForegroundVolumeID(None)
        mask = state.node_for("mask")
        is_label_map = isinstance(mask, slicer.vtkMRMLLabelMapVolumeNode)
        layers.SetLabelVolumeID(mask.GetID() if is_label_map else None)
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)
    if chart is not None:
        plot = slicer.mrmlScene.GetSingletonNode("PlotView1", "vtkMRMLPlotViewNode")
        plot.SetPlotChartNodeID(chart.GetID())
    if keep_position:
        return
    focus_mm = _focus_mm(drawing)
    for logic in logics:
        _place(logic, focus_mm)
    if segmentation is not None:
        _frame_in_three_d(segmentation)


def go_to(point_mm: Sequence[float]) -> None:
    if not layout.is_shown():
        show()
    for name in layout.SLICE_VIEWS:
        if view := slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode"):
            view.JumpSliceByOffsetting(*ras_point(point_mm))


def _volumes() -> list[Any]:
    """An aligned copy stands in for its series."""
    chosen = {name: state.node_for(name) for name in ("t1c", "flair", "t1", "t2", "adc")}
    available = {name: node for name, node in chosen.items() if node} | maps.current()
    best = [name for name in _BY_WORTH if name in available][: len(layout.SLICE_VIEWS)]
    return [available[name] for name in _BY_PLACE if name in best]


def _with_surface(segmentation: Any, drawing: Drawing | None) -> Any:
    """None if there is nothing to see in 3D."""
    if drawing is None:
        return None
    state.set_visible("mask", True)
    if not drawing.segments:
        return None
    segmentation.CreateClosedSurfaceRepresentation()
    if display := segmentation.GetDisplayNode():
        display.SetOpacity3D(0.6)
    return segmentation


def _focus_mm(drawing: Drawing | None) -> Array | None:
    if (result := state.result()) and result.disputed_centre_mm:
        return np.array(result.disputed_centre_mm)
    if drawing is None:
        return None
    whole = drawing.union(*TUMOUR_ROLES)
    return key_point_mm(drawing.union(Role.ENHANCING), whole, drawing.grid) if whole.any() else None


def _place(logic: Any, focus_mm: Array | None) -> None:
    view = logic.GetSliceNode()
    view.SetOrientationToAxial()
    logic.FitSliceToAll()
    if views := state.stored("views"):
        frame = Grid(**views["frame"])
        leftward, backward, upward = (ras_matrix(frame)[:3, :3] / frame.spacing_mm).T
        middle = ras_point(frame.points_mm(np.floor_divide(frame.shape, 2)))
        matrix = np.eye(4)
        matrix[:3] = np.c_[leftward, -backward, upward, middle]
        view.GetSliceToRAS().DeepCopy(slicer.util.vtkMatrixFromArray(matrix))
        pixels = np.array(view.GetDimensions()[:2])
        pixel_mm = (np.multiply(frame.size, frame.spacing_mm)[:2] / pixels).max()
        view.SetFieldOfView(*(pixels * pixel_mm), view.GetFieldOfView()[2])
        view.SetXYZOrigin(0, 0, 0)
        view.UpdateMatrices()
    if focus_mm is not None:
        view.JumpSliceByOffsetting(*ras_point(focus_mm))


def _frame_in_three_d(segmentation: Any) -> None:
    """From the front, with a figure that shows which way is which."""
    view = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
    view.SetBoxVisible(False)
    view.SetAxisLabelsVisible(False)
    view.SetOrientationMarkerType(view.OrientationMarkerTypeHuman)
    segmentation.GetRASBounds(bounds := [0.0] * 6)
    low, high = np.reshape(bounds, (3, 2)).T
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        if camera.GetLayoutName() == view.GetLayoutName():
            camera.SetFocalPoint(*(centre := (low + high) / 2))
            camera.SetPosition(*(np.add(centre, (0, _CAMERA_WIDTHS * (high - low).max(), 0))))
            camera.SetViewUp(0, 0, 1)
            camera.ResetClippingRange()
