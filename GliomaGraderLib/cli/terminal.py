"""What the terminal shows while a command runs."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from GliomaGraderLib.core.vocabulary import Progress

_BAR_DELAY_S = 0.1  # so that input that is refused at once gets its one sentence and no bar


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """On stderr, if that is a terminal."""
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar:30}| {desc}"
    with tqdm(
        total=100, bar_format=layout, disable=None, delay=_BAR_DELAY_S, miniters=0, mininterval=0
    ) as bar:

        def show(fraction: float, activity: str) -> None:
            bar.set_description_str(activity, refresh=False)
            bar.update(round(100 * fraction) - bar.n)

        yield show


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
