"""Slicer's Segment Editor, set up for a tumour's outlines."""

from typing import Any

import slicer

from GliomaGraderLib.core.vocabulary import LABELS, Role
from GliomaGraderModule.scene import state

_FILL_OPACITY = 0.2
_EFFECTS = [
    "Paint",
    "Draw",
    "Erase",
    "Level tracing",
    "Grow from seeds",
    "Fill between slices",
    "Threshold",
    "Scissors",
    "Islands",
    "Smoothing",
]


class Editor:
    def __init__(self) -> None:
        self.widget = widget = slicer.qMRMLSegmentEditorWidget()
        widget.segmentationNodeSelectorVisible = False
        widget.switchToSegmentationsButtonVisible = False
        widget.specifyGeometryButtonVisible = False
        widget.show3DButtonVisible = False
        widget.unorderedEffectsVisible = False
        widget.autoShowSourceVolumeNode = False  # it would put one series into all four views
        widget.maximumNumberOfUndoStates = 10
        widget.setEffectNameOrder(_EFFECTS)
        widget.connect(
            "currentSegmentIDChanged(QString)", lambda _id: self._protect_other_regions()
        )
        self._roles: dict[str, Role] = {}
        self._overwrites: bool | None = None
        self._in_use = False
        self._wanted: tuple[Any, Any] = (None, None)

    def attach(self) -> None:
        """To the scene, also after that was closed or replaced."""
        scene = slicer.mrmlScene
        if (node := scene.GetSingletonNode("GliomaGrader", "vtkMRMLSegmentEditorNode")) is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("GliomaGrader")
            node = scene.AddNode(node)
        node.SetActiveEffectName("")  # a saved scene would bring its brush, armed
        self._overwrites = None
        self.widget.setMRMLSegmentEditorNode(node)
        self.widget.setMRMLScene(scene)
        self.widget.updateWidgetFromMRML()

    def release(self) -> None:
        self._wanted = (None, None)
        self.set_in_use(False)
        self.widget.setSegmentationNode(None)

    def set_in_use(self, in_use: bool) -> None:
        """Out of sight, neither a click nor a key may change a segment."""
        if in_use == self._in_use:
            return
        self._in_use = in_use
        self._follow()
        if in_use:
            self.widget.installKeyboardShortcuts()
        else:
            self.widget.setActiveEffect(None)
            self.widget.uninstallKeyboardShortcuts()
            self.widget.removeViewObservations()

    def show(self, segmentation: Any, source: Any, roles: dict[str, Role]) -> None:
        self._wanted = (segmentation, source)
        self._roles = roles
        self._follow()

    def _follow(self) -> None:
        segmentation, source = self._wanted
        if self.widget.mrmlSegmentEditorNode() is None:
            return
        if not self._in_use:
            # Its effects read the whole source volume when they get it.
            segmentation = segmentation if self.widget.segmentationNode() is segmentation else None
        if self.widget.segmentationNode() is not segmentation:
            self.widget.setSegmentationNode(segmentation)
            if self.widget.segmentationNode() is not None:
                self.widget.setSourceVolumeNode(source)
                self._select_outermost()
        self._protect_other_regions()
        self._fill_while_in_use()

    def _fill_while_in_use(self) -> None:
        """An outline alone does not show which side of it has been painted."""
        node = self.widget.segmentationNode()
        if node in state.nodes("own") and node.GetDisplayNode():
            node.GetDisplayNode().SetOpacity2DFill(_FILL_OPACITY * self._in_use)

    def _select_outermost(self) -> None:
        """A stroke that is meant to widen the outline must not be taken as enhancement."""
        for wanted in (Role.TUMOUR, Role.OEDEMA):
            if key := next((key for key, role in self._roles.items() if role == wanted), None):
                self.widget.setCurrentSegmentID(key)
                return

    def _protect_other_regions(self) -> None:
        """The tumour's parts displace each other. An outline or a hot spot overlaps them."""
        node = self.widget.mrmlSegmentEditorNode()
        is_known = self.widget.currentSegmentID() in self._roles
        overwrites = is_known and all(role in LABELS for role in self._roles.values())
        if node is not None and overwrites != self._overwrites:
            self._overwrites = overwrites
            node.SetOverwriteMode(node.OverwriteAllSegments if overwrites else node.OverwriteNone)
