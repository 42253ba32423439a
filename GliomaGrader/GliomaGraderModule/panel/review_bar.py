"""Stepping through a batch. It is shown while the current study is one of the batch's cases."""

from html import escape
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from GliomaGraderModule import batch_review
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.session import Session


class ReviewBar:
    def __init__(self, host: widgets.Host, session: Session) -> None:
        self.host = host
        self.session = session
        self.case = widgets.label(rich=True)
        self.back = widgets.button(_("Back"), lambda: self._step(-1), _("Corrections are kept"))
        self.skip = widgets.button(_("Skip"), lambda: self._step(1), _("Corrections are kept"))
        self.accept = widgets.button(
            _("Accept, next"),
            lambda: self._step(1, accept=True),
            _("Mark these outlines as reviewed, grade them, and renew the batch's results"),
        )
        self.end = widgets.button(_("End"), lambda: self._step(None), _("Corrections are kept"))
        self.widget = qt.QWidget()
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addWidget(self.case)
        column.addLayout(widgets.row(self.back, self.skip, self.accept, self.end))

    def begin(self, out: Path) -> None:
        self.host.start(lambda: batch_review.beginning(self.session, out), self._arrived)

    def show(self, *, busy: bool) -> None:
        self.widget.visible = (place := batch_review.place()) is not None
        self.widget.enabled = not busy
        if place is not None:
            count = _("Case {n} of {total}").format(n=place.index + 1, total=len(place.ids))
            why = (
                _("Reviewed.")
                if place.reviewed
                else place.why_doubtful or _("No doubt was raised.")
            )
            self.case.text = f"<b>{escape(count)}.</b> {escape(why)}"
            self.back.enabled = place.index > 0

    def _step(self, step: int | None, *, accept: bool = False) -> None:
        self.host.start(
            lambda: batch_review.stepping(self.session, step, accept=accept), self._arrived
        )

    def _arrived(self, counts: Any) -> None:
        if batch_review.place() is not None:
            self.host.show_result(keep_position=False)
        else:
            self.host.tell(_("{} of the batch's {} cases are reviewed.").format(*counts))
