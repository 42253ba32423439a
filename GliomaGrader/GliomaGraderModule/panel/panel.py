"""The sections in the order of the work, kept in step with the scene and the running job."""

import logging
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from GliomaGraderLib.core.errors import InputError
from GliomaGraderModule.panel import rich_text, widgets
from GliomaGraderModule.panel.regions_section import RegionsSection
from GliomaGraderModule.panel.research_section import ResearchSection
from GliomaGraderModule.panel.result_section import ResultSection
from GliomaGraderModule.panel.study_section import StudySection
from GliomaGraderModule.scene import state
from GliomaGraderModule.session import Session
from GliomaGraderModule.worker.runner import Job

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


class Panel:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.outdated = False
        self._entered = False
        self._removing = False
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        self.study = StudySection(layout, self)
        self.regions = RegionsSection(layout, self, session)
        self.message = widgets.label(rich=True)
        self.progress = qt.QProgressBar()
        self.cancel = widgets.button(_("Cancel"), self._cancel)
        layout.addWidget(self.message)
        layout.addLayout(widgets.row(self.progress, self.cancel))
        self.result = ResultSection(layout, self, session, self._make_room)
        self.research = ResearchSection(layout, self, session)
        notice = widgets.label()
        notice.text = _("For research use only. Not a medical device.")
        layout.addWidget(notice)
        layout.addStretch(1)
        self._check: Generator[None, None, bool] | None = None
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._continue_check)
        self._watched: list[tuple[Any, int]] = []
        scene = slicer.mrmlScene
        handlers = {
            scene.StartCloseEvent: self._closing,
            scene.EndCloseEvent: self._scene_replaced,
            scene.EndImportEvent: self._scene_replaced,
        }
        self._scene_observers = [
            scene.AddObserver(event, handler) for event, handler in handlers.items()
        ]
        # Around the selectors' own observers, which have priority 0.
        self._scene_observers += [
            scene.AddObserver(scene.NodeAboutToBeRemovedEvent, partial(self._removal, True), 100),
            scene.AddObserver(scene.NodeRemovedEvent, partial(self._removal, False), -100),
        ]
        self._say("")
        self._scene_replaced()

    @property
    def scene_is_changing(self) -> bool:
        """A selector that loses its node jumps to another, which is no choice of the user's."""
        return self._removing or bool(slicer.mrmlScene.IsBatchProcessing())

    def enter(self) -> None:
        self._entered = True
        self.regions.enter()
        self.refresh()

    def exit(self) -> None:
        self._entered = False
        self.regions.exit()

    def cleanup(self) -> None:
        self.session.runner.stop()
        self._timer.stop()
        self._watch([])
        for tag in self._scene_observers:
            slicer.mrmlScene.RemoveObserver(tag)

    def attempt(self, action: Callable[[], Any]) -> None:
        try:
            action()
        except InputError as error:
            self._say(str(error))

    def start(self, job: Job[Any], then: Callable[[Any], None] | None = None) -> None:
        def done(value: Any, error: Exception | None) -> None:
            if isinstance(error, InputError):
                self._say(str(error))
            elif error is not None:
                logging.error("GliomaGrader failed", exc_info=error)
                self._say(_("GliomaGrader failed; the application log has the details."))
            self._changed()
            self.refresh()
            if error is None and then is not None:
                then(value)

        self._say("")
        self._report(0, _("Starting"))
        self.attempt(lambda: self.session.runner.start(job, self._report, done))
        self.refresh()

    def refresh(self) -> None:
        request = state.request()
        busy = self.session.runner.busy
        self.progress.visible = self.cancel.visible = busy
        # Choices are frozen during a job, since its result is stored with those it began with.
        self.study.box.enabled = self.regions.box.enabled = not busy
        self.study.show(request)
        self.regions.show(request, busy=busy)
        self.result.show(request, busy=busy, outdated=self.outdated)
        self.research.show(request, busy=busy)
        inputs = [node for name in state.NODE_INPUTS for node in state.nodes(name)]
        self._watch([state.parameter_node(create=True), *inputs])

    def _make_room(self, _result: Any) -> None:
        """So that the grade is in view without scrolling."""
        self.study.box.collapsed = True

    def _say(self, text: str) -> None:
        widgets.show_text(self.message, rich_text.warning(text))

    def _report(self, fraction: float, activity: str) -> None:
        self.progress.value = round(100 * fraction)
        self.progress.format = activity

    def _cancel(self) -> None:
        self.session.runner.stop()
        self.refresh()

    def _watch(self, nodes: list[Any]) -> None:
        if {node for node, _tag in self._watched} != set(nodes):
            for node, tag in self._watched:
                node.RemoveObserver(tag)
            self._watched = [
                (node, node.AddObserver(e, self._changed)) for node in nodes for e in _NODE_EVENTS
            ]

    def _changed(self, *_event: Any) -> None:
        """Events come in bursts, as while painting: look once they have settled."""
        self._check = None
        self._timer.start(_SETTLE_MS)

    def _continue_check(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            self._changed()
            return
        if self._check is None:
            self.refresh()
            self._check = self.session.checking()
        try:
            next(self._check)
            self._timer.start(0)
        except StopIteration as finished:
            self._check = None
            self.outdated = finished.value
            self.refresh()

    def _removal(self, under_way: bool, *_event: Any) -> None:
        self._removing = under_way
        self._changed()

    def _closing(self, *_event: Any) -> None:
        self.regions.release()
        self._say("")

    def _scene_replaced(self, *_event: Any) -> None:
        if self._entered:
            self.regions.enter()
        self.refresh()
        self._changed()
