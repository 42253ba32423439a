"""What the terminal shows while a command runs."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from GliomaGraderLib.core.notes import LOG
from GliomaGraderLib.core.vocabulary import Progress

_BAR_DELAY_S = 0.1  # so that input that is refused at once gets its one sentence and no bar
_LINE_INTERVAL_S = 2


@contextlib.contextmanager
def telling_notes() -> Iterator[None]:
    """The library's notes, on stdout, so that a refusal stays one sentence on stderr."""
    from tqdm import tqdm

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tqdm.write(record.getMessage(), file=sys.stdout)
            sys.stdout.flush()

    LOG.addHandler(handler := Notes())
    try:
        yield
    finally:
        LOG.removeHandler(handler)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """On stderr. Where that is no terminal, as plain lines."""
    from tqdm import tqdm

    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    layout = "{percentage:3.0f}%|{bar:30}| {desc}"
    with tqdm(total=100, bar_format=layout, delay=_BAR_DELAY_S, miniters=0, mininterval=0) as bar:

        def show(fraction: float, activity: str) -> None:
            bar.set_description_str(activity, refresh=False)
            bar.update(round(100 * fraction) - bar.n)

        yield show


def _progress_lines() -> Progress:
    next_s = 0.0

    def show(fraction: float, activity: str) -> None:
        nonlocal next_s
        if fraction == 1 or time.monotonic() >= next_s:
            next_s = time.monotonic() + _LINE_INTERVAL_S
            print(f"{fraction:4.0%} {activity}", file=sys.stderr, flush=True)

    return show


@contextlib.contextmanager
def without_native_chatter() -> Iterator[None]:
    """ITK's C readers print their own complaints; Python's stderr stays where it was."""
    encoding = sys.stderr.encoding
    if sys.stderr is not sys.__stderr__:
        yield
        return
    with (
        os.fdopen(os.dup(2), "w", encoding=encoding, errors="replace") as terminal,
        Path(os.devnull).open("wb") as chatter,
        contextlib.redirect_stderr(terminal),
    ):
        os.dup2(chatter.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
