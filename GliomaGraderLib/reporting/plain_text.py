"""A result for the terminal."""

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.reporting import wording


def plain_text(result: Result) -> str:
    lines = [f"{result.id}: {wording.headline(result)}", *wording.verdict_lines(result), ""]
    for row in wording.measurement_rows(result):
        lines.append(f"{row[0]:24}" + "".join(f"{cell:>14}" for cell in row[1:]))
    lines += ["", *wording.input_lines(result), *(f"Note: {w}" for w in result.warnings)]
    return "\n".join(lines)
