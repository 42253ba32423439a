"""Widgets that each show and change one keyword of `grade`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import qt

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

    def number(self, keyword: str, highest: int, suffix: str, absent: str) -> Any:
        widget = qt.QSpinBox()
        widget.setRange(0, highest)
        widget.suffix = suffix
        widget.specialValueText = absent
        return self._bind(
            keyword,
            widget,
            "valueChanged(int)",
            lambda: widget.value or None,
            lambda value: widget.setValue(round(value or 0)),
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

    def text(self, keyword: str, hint: str, *, numbers: str | None = None) -> Any:
        """With `numbers`, which names them in errors, the text is a list of numbers."""
        widget = qt.QLineEdit()
        widget.placeholderText = hint

        def read() -> Any:
            return (
                list(parse_numbers(widget.text, numbers)) if numbers else widget.text.strip()
            ) or None

        def write(value: Any) -> None:
            if not widget.focus:
                widget.text = (
                    " ".join(f"{n:g}" for n in value or ()) if numbers else str(value or "")
                )

        return self._bind(keyword, widget, "editingFinished()", read, write)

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
