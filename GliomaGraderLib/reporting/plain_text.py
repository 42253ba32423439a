"""A result for the terminal."""

import textwrap
from collections.abc import Sequence

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.reporting import tables, wording

_WIDTH = 100


def plain_text(result: Result) -> str:
    summary = result.findings and result.findings["summary"]
    blocks = [
        _wrapped([f"{result.id}: {wording.headline(result)}", *wording.verdict_lines(result)]),
        _wrapped([f"Warning: {warning}" for warning in result.warnings]),
        _wrapped([summary, *wording.basis_lines(result)] if summary else []),
        _table(tables.finding_rows(result), numbers=False),
        _table(tables.lesion_rows(result)),
        _table(tables.measurement_rows(result)),
        _wrapped(wording.input_lines(result)),
    ]
    return "\n\n".join(filter(None, blocks))


def _wrapped(lines: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(line, _WIDTH, break_on_hyphens=False) for line in lines)


def _table(rows: Sequence[Sequence[str]], *, numbers: bool = True) -> str:
    """Each column is as wide as its longest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if numbers and column else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
