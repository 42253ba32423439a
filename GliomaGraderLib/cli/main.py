"""Running a command: its exit status, and how its errors are shown."""

import contextlib
import os
import sys
from collections.abc import Sequence

from GliomaGraderLib.cli.arguments import parser
from GliomaGraderLib.cli.commands import COMMANDS
from GliomaGraderLib.cli.terminal import without_native_chatter
from GliomaGraderLib.core.errors import InputError

REFUSED = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    options = vars(parser().parse_args(argv))
    # The matrices here are tiny: BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with without_native_chatter():
            return COMMANDS[options.pop("command")](**options)
    except InputError as error:
        print(" ".join(str(error).splitlines()), file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
