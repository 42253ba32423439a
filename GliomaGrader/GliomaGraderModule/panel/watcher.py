"""Noticing changes in the scene, and whether they put the result out of date."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import qt
import slicer
import vtk

from GliomaGraderModule.scene import state
from GliomaGraderModule.session import Session

_SETTLE_MS = 30
_NODE_EVENTS = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
)


class Watcher:
    def __init__(
        self,
        session: Session,
        *,
        refresh: Callable[[], None],
        closing: Callable[[], None],
        replaced: Callable[[], None],
    ) -> None:
        self.outdated = False
        self._session = session
        self._refresh = refresh
        self._removing = False
        self._check: Generator[None, None, bool] | None = None
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._continue_check)
        self._watched: list[tuple[Any, int]] = []
        scene = slicer.mrmlScene
        self._scene_observers = [
            scene.AddObserver(scene.StartCloseEvent, lambda *_: closing()),
            scene.AddObserver(scene.EndCloseEvent, lambda *_: replaced()),
            scene.AddObserver(scene.EndImportEvent, lambda *_: replaced()),
            # Around the selectors' own observers, which have priority 0.
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, partial(self._removal, True), 100),
            scene.AddObserver(scene.NodeRemovedEvent, partial(self._removal, False), -100),
        ]

    @property
    def scene_is_changing(self) -> bool:
        """A selector that loses its node jumps to another, which is no choice of the user's."""
        return self._removing or bool(slicer.mrmlScene.IsBatchProcessing())

    @property
    def is_looking(self) -> bool:
        return bool(self._timer.active)

    def follow_inputs(self) -> None:
        inputs = [node for name in state.NODE_INPUTS for node in state.nodes(name)]
        self._watch([state.parameter_node(create=True), *inputs])

    def changed(self, *_event: Any) -> None:
        """Events come in bursts, as while painting: look once they have settled."""
        self._check = None
        self._timer.start(_SETTLE_MS)

    def stop(self) -> None:
        self._timer.stop()
        self._watch([])
        for tag in self._scene_observers:
            slicer.mrmlScene.RemoveObserver(tag)

    def _watch(self, nodes: list[Any]) -> None:
        if {node for node, _tag in self._watched} != set(nodes):
            for node, tag in self._watched:
                node.RemoveObserver(tag)
            self._watched = [
                (node, node.AddObserver(e, self.changed)) for node in nodes for e in _NODE_EVENTS
            ]

    def _continue_check(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing() or self._session.runner.busy:
            self.changed()
            return
        if self._check is None:
            self._refresh()
            self._check = self._session.checking()
        try:
            next(self._check)
            self._timer.start(0)
        except StopIteration as finished:
            self._check = None
            if self.outdated != finished.value:
                self.outdated = finished.value
                self._refresh()

    def _removal(self, under_way: bool, *_event: Any) -> None:
        self._removing = under_way
        self.changed()
