"""What is happening, what went wrong, or what to do next: always in view."""

from collections.abc import Callable
from html import escape

import qt
from slicer.i18n import tr as _

from GliomaGraderModule.panel import rich_text, widgets


class StatusLine:
    def __init__(self, cancel: Callable[[], None]) -> None:
        self.message = widgets.label(rich=True)
        self.progress = qt.QProgressBar()
        self.cancel = widgets.button(_("Cancel"), cancel)
        self.layout = qt.QVBoxLayout()
        self.layout.addLayout(widgets.row(self.progress, self.cancel))
        self.layout.addWidget(self.message)
        self._said = ""

    def show(self, *, busy: bool, hint: str) -> None:
        self.progress.visible = self.cancel.visible = busy
        widgets.show_text(self.message, self._said or ("" if busy else escape(hint)))

    def tell(self, text: str) -> None:
        self._said = escape(text)

    def warn(self, text: str) -> None:
        self._said = rich_text.warning(text)

    def report(self, fraction: float, activity: str) -> None:
        self.progress.value = round(100 * fraction)
        self.progress.format = activity
