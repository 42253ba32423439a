"""Running a command: its exit status, and how its errors are shown."""

import contextlib
import errno
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import NoReturn, TextIO

from GliomaGraderLib.cli.arguments import parser
from GliomaGraderLib.cli.commands import COMMANDS
from GliomaGraderLib.cli.terminal import without_native_chatter
from GliomaGraderLib.core.errors import InputError

REFUSED = 2
# As a shell reports the signals SIGINT and SIGTERM.
INTERRUPTED = 130
TERMINATED = 143
# At Python's 700, looking for cycles takes a third of the time for a long table.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_READER_LEFT = (errno.EPIPE, errno.EINVAL)  # the second is Windows'


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with contextlib.redirect_stdout(_Output(sys.stdout)):
            return _run(argv)
    except InputError as error:
        return _refused(str(error))
    except OSError as error:
        return _refused(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")
    except MemoryError:
        return _refused("There is not enough memory for these images.")
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(argv: Sequence[str] | None) -> int:
    options = vars(parser().parse_args(argv))
    # The matrices here are tiny: BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with _cleaning_up_when_terminated(), without_native_chatter():
        return COMMANDS[options.pop("command")](**options)


class _Output(io.TextIOBase):
    """The work goes on when its reader, such as `head`, has left."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # Or Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if error.errno not in _READER_LEFT:
                raise InputError(f"The output cannot be written: {error.strerror}.") from error
        return len(text)


@contextlib.contextmanager
def _cleaning_up_when_terminated() -> Iterator[None]:
    """By default SIGTERM ends Python at once, and half-written files stay."""

    def terminate(*_: object) -> NoReturn:
        raise SystemExit(TERMINATED)

    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread gets signals
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _refused(sentence: str) -> int:
    print(" ".join(sentence.splitlines()), file=sys.stderr)
    return REFUSED
