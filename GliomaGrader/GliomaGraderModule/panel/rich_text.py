"""A result's text in Qt's subset of HTML, escaped.

The report's templates do not serve here: a saved result shows before any package is installed.
"""

from collections.abc import Iterable, Sequence
from html import escape


def paragraphs(lines: Iterable[str]) -> str:
    return "".join(f'<p style="margin: 2px 0">{escape(line)}</p>' for line in lines)


def bullets(lines: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    style = "margin-top: 0; margin-left: 14px; -qt-list-indent: 0"
    return f'<ul style="{style}">{items}</ul>' if items else ""


def table(rows: Sequence[Sequence[str]], *, header: bool = True) -> str:
    """The first column holds titles."""
    body = "".join(_row(cells, "td" if n or not header else "th") for n, cells in enumerate(rows))
    return f'<table width="100%" cellspacing="0" cellpadding="2">{body}</table>' if rows else ""


def titled(title: str, html: str) -> str:
    """Nothing, if there is nothing under the title."""
    return f'<p style="margin: 8px 0 2px 0"><b>{escape(title)}</b></p>{html}' if html else ""


def warning(text: str) -> str:
    return f"<b>⚠ {escape(text)}</b>" if text else ""


def _row(cells: Sequence[str], tag: str) -> str:
    aligned = (
        f'<{tag} align="{"right" if column else "left"}">{escape(cell)}</{tag}>'
        for column, cell in enumerate(cells)
    )
    return f"<tr>{''.join(aligned)}</tr>"
