"""The study, the three steps and the status above the pages, kept in step with the scene."""

import logging
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import RESEARCH_USE, TUMOUR_ROLES, Role
from GliomaGraderLib.reporting.summary import volume_words
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.panel.outline_page import OutlinePage
from GliomaGraderModule.panel.research_page import ResearchPage
from GliomaGraderModule.panel.result_page import ResultPage
from GliomaGraderModule.panel.review_bar import ReviewBar
from GliomaGraderModule.panel.status_line import StatusLine
from GliomaGraderModule.panel.study_chooser import StudyChooser
from GliomaGraderModule.panel.study_page import StudyPage
from GliomaGraderModule.panel.watcher import Watcher
from GliomaGraderModule.scene import review_views, segments, state
from GliomaGraderModule.session import Session
from GliomaGraderModule.worker.runner import Job

_LOWEST_PAGE = 200  # pixels


class Panel:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.watcher = Watcher(
            session, refresh=self.refresh, closing=self._closing, replaced=self._scene_replaced
        )
        self.chooser = StudyChooser(self._switched)
        self.views = widgets.button(_("Show images"), self.show_images)
        self.segment = widgets.button(_("Segment"), self._segment)
        self.draw = widgets.button(_("Draw or edit"), lambda: self._aligned(then=self._draw))
        self.grade = widgets.button(_("Grade"), self._grade)
        self.status = StatusLine(self._cancel)
        self.review = ReviewBar(self, session)
        self.study = StudyPage(self, session)
        self.outline = OutlinePage(self)
        self.result = ResultPage(self, session)
        self.research = ResearchPage(self, session, self.review.begin)
        self.pages = qt.QTabWidget()
        self.widget = qt.QWidget()
        self._entered = False
        self._study_number: object = None
        self._arrange()
        self._scene_replaced()

    @property
    def scene_is_changing(self) -> bool:
        return self.watcher.scene_is_changing

    def enter(self) -> None:
        self._entered = True
        self.outline.editor.attach()
        self.refresh()

    def exit(self) -> None:
        self._entered = False
        self._arm_editor()

    def cleanup(self) -> None:
        self.session.runner.stop()
        self.watcher.stop()

    def request(self) -> Request:
        self.study.fields.commit()
        return state.request()

    def tell(self, text: str) -> None:
        self.status.tell(text)
        self.refresh()

    def attempt(self, action: Callable[[], Any]) -> None:
        self.status.tell("")
        try:
            action()
        except InputError as error:
            self.status.warn(str(error))
        self.refresh()

    def start(self, job: Callable[[], Job[Any]], then: Callable[[Any], None] | None = None) -> None:
        def done(value: Any, error: Exception | None) -> None:
            self.watcher.changed()
            if error is None:
                self.attempt(lambda: then and then(value))
                return
            if not isinstance(error, InputError):
                logging.error("GliomaGrader failed", exc_info=error)
                error = InputError(_("GliomaGrader failed; the application log has the details."))
            self.status.warn(str(error))
            self.refresh()

        self.status.report(0, _("Starting"))
        self.attempt(lambda: self.session.runner.start(job(), self.status.report, done))

    def show_images(self) -> None:
        self._aligned(then=self._show_aligned)

    def show_result(self, *, keep_position: bool) -> None:
        self.watcher.outdated = False
        self.refresh()
        self._turn_to(self.result)
        review_views.show(keep_position=keep_position)

    def refresh(self) -> None:
        request = state.request()
        busy = self.session.runner.busy
        if (number := state.stored("number")) != self._study_number:
            self._study_number = number
            self.study.fields.forget_typing()
            self.outline.editor_box.collapsed = True
            self._turn_to(self.result if state.stored("result") else self.study)
        working = _("Working") if busy else None
        no_study = None if request.images.suffice else _("Choose the study first")
        no_flair = None if request.images.flair else _("Needs a FLAIR")
        no_series = None if state.reference_node(request) else _("Choose a series first")
        for button, waiting, tip in (
            (self.views, no_study, _("Aligned, side by side, and through the tumour")),
            (self.segment, no_flair, _("Outline the tumour automatically")),
            (self.draw, no_series, _("Correct the outlines, or draw your own")),
            (self.grade, no_study, _("Measure and grade; without outlines, segment first")),
        ):
            widgets.wait_for(button, working or waiting, tip)
        # Choices are frozen during a job, since its result is stored with those it began with.
        for widget in (self.chooser.widget, self.study.widget, self.outline.widget):
            widget.enabled = not busy
        self.chooser.show()
        self.status.show(busy=busy, hint=_hint(request))
        self.review.show(busy=busy)
        self.study.show(request)
        self.outline.show(request)
        self.result.show(busy=busy, outdated=self.watcher.outdated)
        self.research.show(request, busy=busy)
        self._arm_editor()
        self.watcher.follow_inputs()

    def _arrange(self) -> None:
        for page, title in (
            (self.study, _("Study")),
            (self.outline, _("Outline")),
            (self.result, _("Result")),
            (self.research, _("Research")),
        ):
            self.pages.addTab(page.widget, title)
        self.pages.connect("currentChanged(int)", lambda _index: self._arm_editor())
        widgets.take_spare_height(self.pages)
        self.pages.minimumHeight = _LOWEST_PAGE
        notice = widgets.label()
        notice.text = RESEARCH_USE
        top = widgets.row(self.chooser.widget, self.views)
        top.setStretch(0, 1)
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addLayout(top)
        column.addWidget(self.review.widget)
        column.addLayout(widgets.row(self.segment, self.draw, self.grade))
        column.addLayout(self.status.layout)
        column.addWidget(self.pages, 1)
        column.addWidget(notice)

    def _turn_to(self, page: Any) -> None:
        self.pages.setCurrentWidget(page.widget)

    def _arm_editor(self) -> None:
        in_view = self.pages.currentIndex == self.pages.indexOf(self.outline.widget)
        self.outline.set_in_view(self._entered and in_view and not self.session.runner.busy)

    def _aligned(self, *, then: Callable[[], None]) -> None:
        self.start(lambda: self.session.aligning(self.request()), lambda _nothing: then())

    def _show_aligned(self) -> None:
        review_views.show()
        self.status.warn(" ".join(state.stored("views")["doubts"]))

    def _switched(self) -> None:
        self.watcher.changed()
        self.attempt(review_views.show)

    def _segment(self) -> None:
        def done(node: Any) -> None:
            self._turn_to(self.outline)
            review_views.show()
            self.status.tell(_outlined(node))

        self.start(lambda: self.session.segmenting(self.request()), done)

    def _draw(self) -> None:
        self.outline.begin_drawing()
        self._turn_to(self.outline)
        review_views.show(keep_position=True)

    def _grade(self) -> None:
        again = state.stored("result") is not None and state.node_for("mask") is not None

        def done(result: Result) -> None:
            self.show_result(keep_position=again and not result.disputed_centre_mm)

        self.start(lambda: self.session.grading(self.request()), done)

    def _cancel(self) -> None:
        self.session.runner.stop()
        self.tell(_("Cancelled."))

    def _closing(self) -> None:
        self.outline.editor.release()
        self.status.tell("")

    def _scene_replaced(self) -> None:
        self._study_number = object()  # unlike any, so that the pages start afresh
        if self._entered:
            self.outline.editor.attach()
        self.refresh()
        self.watcher.changed()


def _hint(request: Request) -> str:
    if not request.images.suffice:
        return _("Open a study folder, or use the volumes that are loaded.")
    if state.stored("result") or state.stored("review"):
        return ""
    if request.options.mask is None:
        return _("Press Segment, or draw the tumour.")
    return _("When the outlines are right, press Grade.")


def _outlined(segmentation: Any) -> str:
    drawing = segments.drawing_now(segmentation)
    whole, enhancing = (
        drawing.union(*roles).sum() * drawing.grid.voxel_ml
        for roles in (TUMOUR_ROLES, [Role.ENHANCING])
    )
    found = _("{whole} outlined").format(whole=volume_words(whole))
    if enhancing:
        found += _(", with {enhancing} of enhancement").format(enhancing=volume_words(enhancing))
    return _("{found}. Scroll through the outlines, then press Grade.").format(found=found)
