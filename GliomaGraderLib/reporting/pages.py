"""HTML pages from templates. Every value is escaped, so that a user's text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import RESEARCH_USE


def render(template: str, **values: Any) -> str:
    """`template` is a path within the library, such as `reporting/templates/report.html`."""
    return str(_environment().get_template(template).render(**values))


@cache
def _environment() -> Any:
    import jinja2  # only a run that writes a page pays for it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(version=__version__, research_use=RESEARCH_USE)
    return environment
