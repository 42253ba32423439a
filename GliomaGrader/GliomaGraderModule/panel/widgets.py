"""Small builders for the panel's widgets."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import ctk
import qt
import slicer

from GliomaGraderLib.core.options import Request
from GliomaGraderModule.worker.runner import Job


class Host(Protocol):
    """What a page needs from the panel."""

    @property
    def scene_is_changing(self) -> bool: ...

    def request(self) -> Request: ...

    def start(
        self, job: Callable[[], Job[Any]], then: Callable[[Any], None] | None = None
    ) -> None: ...

    def attempt(self, action: Callable[[], Any]) -> None: ...

    def show_images(self) -> None: ...

    def show_result(self, *, keep_position: bool) -> None: ...

    def tell(self, text: str) -> None: ...


def page() -> tuple[Any, Any]:
    """A form that scrolls on its own, and the area that holds it."""
    content = qt.QWidget()
    column = qt.QVBoxLayout(content)
    column.setContentsMargins(4, 4, 4, 4)
    column.addLayout(form := _form())
    column.addStretch(1)
    area = qt.QScrollArea()
    area.widgetResizable = True
    area.setFrameShape(qt.QFrame.NoFrame)
    area.setWidget(content)
    take_spare_height(area)
    return area, form


def take_spare_height(widget: Any) -> None:
    """It scrolls within what is left, so that the panel as a whole need not."""
    widget.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)


def folded(outer: Any, title: str) -> tuple[Any, Any]:
    """A collapsed box in a form, and its own form."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    box.setLayout(form := _form())
    form.setContentsMargins(2, 2, 2, 2)
    box.collapsed = True
    outer.addRow(box)
    return box, form


def _form() -> Any:
    form = qt.QFormLayout()
    form.setFieldGrowthPolicy(qt.QFormLayout.AllNonFixedFieldsGrow)  # not the default on a Mac
    return form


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
    widget.minimumWidth = 1  # or else a long path would widen the panel
    widget.setTextFormat(qt.Qt.RichText if rich else qt.Qt.PlainText)
    widget.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    return widget


def show_text(widget: Any, text: str) -> None:
    widget.text = text
    widget.visible = bool(text)


def wait_for(widget: Any, waiting: str | None, tip: str = "") -> None:
    """A disabled button says what it waits for."""
    widget.enabled = waiting is None
    widget.toolTip = waiting or tip


def choice(titles: Mapping[str, str]) -> Any:
    widget = qt.QComboBox()
    widget.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    widget.minimumContentsLength = 8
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
