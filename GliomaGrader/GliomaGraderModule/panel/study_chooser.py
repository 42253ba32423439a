"""Whose study is shown, and switching to another that is in the scene."""

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from GliomaGraderModule.panel import widgets
from GliomaGraderModule.scene import shelf, state


class StudyChooser:
    def __init__(self, switched: Callable[[], None]) -> None:
        self.widget = widgets.choice({})
        font = self.widget.font
        font.setBold(True)
        self.widget.font = font
        self.widget.connect("activated(int)", self._switch)
        self._switched = switched
        self._holders: list[Any] = []
        self._titles: list[str] = []

    def show(self) -> None:
        self._holders = [None, *reversed(shelf.shelved())]
        titles = list(map(_title, self._holders))
        if titles != self._titles:
            self._titles = titles
            self.widget.clear()
            self.widget.addItems(titles)
        self.widget.currentIndex = 0
        self.widget.toolTip = titles[0]

    def _switch(self, index: int) -> None:
        if index:
            shelf.switch_to(self._holders[index])
            self._switched()


def _title(holder: Any) -> str:
    """The folder's name is shown here, to know the patient by, and goes into no output."""
    if origin := state.stored("opened_from", holder):
        return f"{state.label(holder)} · {origin}"
    nodes = [node for name in ("t1c", "flair", "adc", "dwi") for node in state.nodes(name, holder)]
    if nodes:
        return f"{state.label(holder)} · {nodes[0].GetName()}"
    return state.label(holder) if state.stored("result", holder) else _("No study")
