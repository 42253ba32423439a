"""The review layouts: up to four slice views, with the segments in 3D and a plot beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import qt
import slicer

_FIRST_ID = 4712  # scenes store a layout's number, so the order of `_LAYOUTS` must stay
SLICE_VIEWS = {"Red": "#F34A33", "Green": "#6EB04B", "Yellow": "#EDD54C", "Slice4": "#8C8C8C"}


@dataclass(frozen=True)
class Layout:
    slices: int
    three_d: bool
    plot: bool

    @property
    def id(self) -> int:
        return _FIRST_ID + _LAYOUTS.index(self)

    def description(self) -> str:
        slices = [
            _view(
                "Slice",
                name,
                viewlabel=name[-1] if name[-1].isdigit() else name[0],
                viewcolor=colour,
                orientation="Axial",
            )
            for name, colour in list(SLICE_VIEWS.items())[: self.slices]
        ]
        rows = [_arranged("horizontal", slices[n : n + 2]) for n in range(0, len(slices), 2)]
        side = [_view("View", "1", viewlabel="1")] * self.three_d
        side += [_view("PlotView", "PlotView1", viewlabel="P")] * self.plot
        if not side:
            return _arranged("vertical", rows)
        return (
            '<layout type="horizontal" split="true">'
            f'<item splitSize="720">{_arranged("vertical", rows)}</item>'
            f'<item splitSize="280">{_arranged("vertical", side)}</item></layout>'
        )


_LAYOUTS = [Layout(*each) for each in product((4, 3, 2, 1), (True, False), (True, False))]


def register_layouts() -> None:
    """At start-up too, so that a scene that was saved in one opens in it."""
    if not (layouts := slicer.app.layoutManager()):
        return
    node = layouts.layoutLogic().GetLayoutNode()
    for layout in _LAYOUTS:
        if not node.IsLayoutDescription(layout.id):
            node.AddLayoutDescription(layout.id, layout.description())


def is_shown() -> bool:
    layouts = slicer.app.layoutManager()
    return bool(layouts) and _FIRST_ID <= layouts.layout < _FIRST_ID + len(_LAYOUTS)


def show(layout: Layout) -> list[Any]:
    """Returns the logic of each slice view."""
    register_layouts()
    layouts = slicer.app.layoutManager()
    switch_to(layout.id)
    return [layouts.sliceWidget(name).sliceLogic() for name in list(SLICE_VIEWS)[: layout.slices]]


def switch_to(layout_id: int) -> None:
    slicer.app.layoutManager().setLayout(layout_id)
    # New views get their size, and their sliders' queued signals, only from the event loop.
    slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)


def _view(kind: str, tag: str, **properties: str) -> str:
    inner = "".join(
        f'<property name="{name}" action="default">{value}</property>'
        for name, value in properties.items()
    )
    return f'<view class="vtkMRML{kind}Node" singletontag="{tag}">{inner}</view>'


def _arranged(direction: str, items: Sequence[str]) -> str:
    inner = "".join(f"<item>{item}</item>" for item in items)
    return f'<layout type="{direction}">{inner}</layout>'
