"""The `glioma-grader` command."""

from GliomaGraderLib.cli.arguments import parser
from GliomaGraderLib.cli.main import main

__all__ = ["main", "parser"]
