"""Widgets that each show and change one keyword of `grade`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import qt

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.io.b_values import parse_numbers
from GliomaGraderModule.panel import widgets


class Fields:
    """`changed(keyword, value)` is called for the user's changes only."""

    def __init__(self, changed: Callable[[str, Any], None], host: widgets.Host) -> None:
        self.widgets: dict[str, Any] = {}
        self._writers: dict[str, Callable[[Any], None]] = {}
        self._changed = changed
        self._host = host
        self._showing = False
        self._texts: dict[str, Callable[[], Any]] = {}

    def commit(self) -> None:
        """Takes in what was typed but not yet entered. Text that is refused stays to be mended."""
        for keyword, read in self._texts.items():
            widget = self.widgets[keyword]
            if widget.modified:
                self._changed(keyword, read())
                widget.modified = False

    def forget_typing(self) -> None:
        for keyword in self._texts:
            self.widgets[keyword].modified = False

    def show(self, keywords: Mapping[str, Any]) -> None:
        self._showing = True
        try:
            for keyword, write in self._writers.items():
                write(keywords.get(keyword))
        finally:
            self._showing = False

    def node(self, keyword: str, *types: str) -> Any:
        widget = widgets.node_selector(*types)

        def write(node: Any) -> None:
            widget.setCurrentNode(node if hasattr(node, "GetID") else None)

        return self._bind(
            keyword, widget, "currentNodeChanged(vtkMRMLNode*)", widget.currentNode, write
        )

    def flag(self, keyword: str, text: str) -> Any:
        widget = qt.QCheckBox(text)
        return self._bind(
            keyword,
            widget,
            "toggled(bool)",
            lambda: widget.checked,
            lambda on: widget.setChecked(bool(on)),
        )

    def choice(self, keyword: str, titles: Mapping[str, str]) -> Any:
        widget = widgets.choice(titles)

        def write(key: Any) -> None:
            if key and widget.findData(str(key)) < 0:
                widget.addItem(str(key), str(key))
            widgets.choose(widget, str(key or ""))

        return self._bind(
            keyword,
            widget,
            "currentIndexChanged(int)",
            lambda: widgets.chosen(widget) or None,
            write,
        )

    def text(self, keyword: str, hint: str, parse: Callable[[str], Any] = str) -> Any:
        widget = self.widgets[keyword] = qt.QLineEdit()
        widget.placeholderText = hint

        def write(value: Any) -> None:
            parts = value if isinstance(value, list | tuple) else [value] if value else []
            text = " ".join(part if isinstance(part, str) else f"{part:g}" for part in parts)
            if not widget.modified and widget.text != text:
                widget.text = text

        self._writers[keyword] = write
        self._texts[keyword] = lambda: parse(text) if (text := widget.text.strip()) else None
        widget.connect("editingFinished()", lambda: self._host.attempt(self.commit))
        return widget

    def _bind(
        self,
        keyword: str,
        widget: Any,
        signal: str,
        read: Callable[[], Any],
        write: Callable[[Any], None],
    ) -> Any:
        self.widgets[keyword] = widget
        self._writers[keyword] = write
        widget.connect(signal, partial(self._edited, keyword, read))
        return widget

    def _edited(self, keyword: str, read: Callable[[], Any], *_: Any) -> None:
        if not (self._showing or self._host.scene_is_changing):
            self._host.attempt(lambda: self._changed(keyword, read()))


def one_number(what: str) -> Callable[[str], float]:
    """`what` names it in the error."""

    def parse(text: str) -> float:
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            raise InputError(f"{what} must be a number, not '{text}'.") from None
        return int(number) if number.is_integer() else number

    return parse


def several_numbers(what: str) -> Callable[[str], list[float]]:
    return lambda text: list(parse_numbers(text, what))
