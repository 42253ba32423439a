"""Small builders for the panel's widgets."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import ctk
import qt
import slicer

from GliomaGraderModule.worker.runner import Job


class Host(Protocol):
    """What a section needs from the panel."""

    @property
    def scene_is_changing(self) -> bool: ...

    def start(self, job: Job[Any], then: Callable[[Any], None] | None = None) -> None: ...

    def attempt(self, action: Callable[[], Any]) -> None: ...


def section(
    layout: Any, title: str, *, collapsed: bool = False, plain: bool = False
) -> tuple[Any, Any]:
    """A collapsible box and its form; or, if `plain`, a column, which never clips wrapped text."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    form = (qt.QVBoxLayout if plain else qt.QFormLayout)(box)
    box.collapsed = collapsed
    if layout.inherits("QFormLayout"):
        layout.addRow(box)
    else:
        layout.addWidget(box)
    return box, form


def button(text: str, action: Callable[[], Any], tip: str = "") -> Any:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", action)
    return widget


def row(*widgets: Any) -> Any:
    layout = qt.QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def label(*, rich: bool = False) -> Any:
    widget = qt.QLabel()
    widget.wordWrap = True
    widget.setTextFormat(qt.Qt.RichText if rich else qt.Qt.PlainText)
    widget.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    return widget


def show_text(widget: Any, text: str) -> None:
    widget.text = text
    widget.visible = bool(text)


def wait_for(widget: Any, title: str, waiting: str | None) -> None:
    """A disabled button says what it waits for."""
    widget.enabled = waiting is None
    widget.text = title if waiting is None else f"{title} ({waiting})"


def choice(titles: Mapping[str, str]) -> Any:
    widget = qt.QComboBox()
    for key, title in titles.items():
        widget.addItem(title, key)
    return widget


def chosen(widget: Any) -> str:
    return str(widget.itemData(widget.currentIndex))


def choose(widget: Any, key: str) -> None:
    widget.currentIndex = max(widget.findData(key), 0)


def node_selector(*types: str) -> Any:
    widget = slicer.qMRMLNodeComboBox()
    widget.nodeTypes = list(types)
    widget.showChildNodeTypes = False
    widget.noneEnabled = True
    widget.addEnabled = False
    widget.removeEnabled = False
    widget.selectNodeUponCreation = False
    widget.setMRMLScene(slicer.mrmlScene)
    widget.setCurrentNode(None)
    return widget


def ask_folder(title: str) -> str:
    return str(qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title))


def open_in_browser(path: str) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(path))
