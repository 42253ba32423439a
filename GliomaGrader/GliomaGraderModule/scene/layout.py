"""The review layout: four linked axial views, the segments in 3D, and a plot."""

from collections.abc import Sequence
from typing import Any

import slicer

LAYOUT_ID = 4712
_SLICES = {"Red": "#F34A33", "Green": "#6EB04B", "Yellow": "#EDD54C", "Slice4": "#8C8C8C"}


def register_layout() -> None:
    """At start-up too, so that a scene saved in this layout opens in it."""
    if not (layouts := slicer.app.layoutManager()):
        return
    slices = [
        _view(
            "Slice",
            name,
            viewlabel=name[0] if name.isalpha() else name[-1],
            viewcolor=colour,
            orientation="Axial",
        )
        for name, colour in _SLICES.items()
    ]
    three_d = _view("View", "1", viewlabel="1")
    plot = _view("PlotView", "PlotView1", viewlabel="P")
    rows = [
        _arranged("horizontal", views) for views in ([*slices[:2], three_d], [*slices[2:], plot])
    ]
    node = layouts.layoutLogic().GetLayoutNode()
    if not node.IsLayoutDescription(LAYOUT_ID):
        node.AddLayoutDescription(LAYOUT_ID, _arranged("vertical", rows))


def show_review(
    volumes: Sequence[Any], segmentation: Any, chart: Any, centre_ras: Sequence[float] | None
) -> None:
    if not (layouts := slicer.app.layoutManager()):
        return
    register_layout()
    layouts.setLayout(LAYOUT_ID)
    logics = [layouts.sliceWidget(name).sliceLogic() for name in _SLICES]
    for logic, volume in zip(logics, volumes, strict=True):
        layers = logic.GetSliceCompositeNode()
        view = logic.GetSliceNode()
        layers.SetLinkedControl(False)
        layers.SetBackgroundVolumeID(volume.GetID() if volume else None)
        layers.SetForegroundVolumeID(None)
        view.SetOrientationToAxial()
    logics[0].FitSliceToAll()
    first = logics[0].GetSliceNode()
    for logic in logics:
        view = logic.GetSliceNode()
        view.SetFieldOfView(*first.GetFieldOfView())
        view.JumpSliceByCentering(
            *(centre_ras or [first.GetSliceToRAS().GetElement(n, 3) for n in range(3)])
        )
    for logic in logics:
        logic.GetSliceCompositeNode().SetLinkedControl(True)
        logic.GetSliceCompositeNode().SetHotLinkedControl(True)
    if segmentation is not None and segmentation.IsA("vtkMRMLSegmentationNode"):
        segmentation.CreateClosedSurfaceRepresentation()
        if display := segmentation.GetDisplayNode():
            display.SetVisibility(True)
            display.SetOpacity3D(0.6)
        layouts.threeDWidget(0).threeDView().resetFocalPoint()
    plot = slicer.mrmlScene.GetSingletonNode("PlotView1", "vtkMRMLPlotViewNode")
    plot.SetPlotChartNodeID(chart.GetID() if chart else None)


def _view(kind: str, tag: str, **properties: str) -> str:
    inner = "".join(
        f'<property name="{name}" action="default">{value}</property>'
        for name, value in properties.items()
    )
    return f'<view class="vtkMRML{kind}Node" singletontag="{tag}">{inner}</view>'


def _arranged(direction: str, items: Sequence[str]) -> str:
    inner = "".join(f"<item>{item}</item>" for item in items)
    return f'<layout type="{direction}">{inner}</layout>'
