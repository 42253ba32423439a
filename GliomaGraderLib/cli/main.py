"""Running a command: its exit status, and how its errors are shown."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn

from GliomaGraderLib.cli.arguments import parser
from GliomaGraderLib.cli.commands import COMMANDS
from GliomaGraderLib.cli.terminal import without_native_chatter
from GliomaGraderLib.core.errors import InputError

REFUSED = 2
# As a shell reports the signals SIGINT, SIGPIPE and SIGTERM.
INTERRUPTED = 130
READER_LEFT = 141
TERMINATED = 143


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        return _run(argv)
    except InputError as error:
        return _refused(str(error))
    except BrokenPipeError:
        _discard_output()
        return READER_LEFT
    except OSError as error:
        if error.filename is None:
            _discard_output()
        return _refused(f"{error.filename or 'The output'} cannot be used: {error.strerror}.")
    except MemoryError:
        return _refused("There is not enough memory for these images.")
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(argv: Sequence[str] | None) -> int:
    try:
        options = vars(parser().parse_args(argv))
        # The matrices here are tiny: BLAS threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        with _cleaning_up_when_terminated(), without_native_chatter():
            return COMMANDS[options.pop("command")](**options)
    finally:
        sys.stdout.flush()  # or a closed pipe would be noticed only as Python exits


@contextlib.contextmanager
def _cleaning_up_when_terminated() -> Iterator[None]:
    """By default SIGTERM ends Python at once, and half-written files stay."""

    def terminate(*_: object) -> NoReturn:
        raise SystemExit(TERMINATED)

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _refused(sentence: str) -> int:
    print(" ".join(sentence.splitlines()), file=sys.stderr)
    return REFUSED


def _discard_output() -> None:
    """Python would try once more to write what is left of it."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
