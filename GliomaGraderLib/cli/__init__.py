"""The `glioma-grader` command."""

from GliomaGraderLib.cli.arguments import parser
from GliomaGraderLib.cli.commands import main

__all__ = ["main", "parser"]
