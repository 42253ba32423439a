"""The frame of every HTML page: self-contained, and without scripts."""

from html import escape
from importlib.resources import files

from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import RESEARCH_USE


def page(title: str, *body: str) -> str:
    style = (files("GliomaGraderLib") / "reporting" / "page.css").read_text(encoding="utf-8")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head><body>"
        f"<header><h1>{escape(title)}</h1><p>GliomaGrader {__version__}. {RESEARCH_USE}</p>"
        "</header>\n" + "\n".join(body) + "\n</body></html>\n"
    )


def section(title: str, *body: str) -> str:
    return f"<section><h2>{escape(title)}</h2>{''.join(body)}</section>" if any(body) else ""
