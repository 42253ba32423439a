"""Running jobs in the worker process, without threads: they stall in desktop Slicer.

A job is a generator. It yields a `Message` and is sent the worker's reply, or yields None to let
the window breathe. So one job serves the console, which waits, and the panel, which does not.
"""

import time
from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

import qt

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderModule.worker.messages import Message
from GliomaGraderModule.worker.process import Worker

T = TypeVar("T")
_POLL_MS = 15


Job: TypeAlias = Generator[Message | None, Any, T]


class Runner:
    """One job at a time."""

    def __init__(self) -> None:
        self.note: Callable[[str], None] = print  # gets what a job used, inferred and left out
        self._worker: Worker | None = None
        self._running: Generator[bool, None, Any] | None = None
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._advance)

    @property
    def busy(self) -> bool:
        return self._running is not None

    @property
    def worker(self) -> Worker:
        if self._worker and self._worker.process.poll() is not None:
            self.stop_worker()
        self._worker = self._worker or Worker()
        return self._worker

    def run(self, job: Job[T], progress: Progress = silent) -> T:
        steps = self._begin(job, progress)
        try:
            while True:
                if next(steps):
                    time.sleep(_POLL_MS / 3000)
        except StopIteration as finished:
            value: T = finished.value
            return value
        except KeyboardInterrupt:
            self.stop()
            raise
        finally:
            self._running = None

    def start(
        self, job: Job[Any], progress: Progress, done: Callable[[Any, Exception | None], None]
    ) -> None:
        """`done` gets the job's value or its error; after `stop` it is not called."""
        self._waiting = (self._begin(job, progress), done)
        self._timer.start(0)

    def _advance(self) -> None:
        steps, done = self._waiting
        outcome: tuple[Any, Exception | None]
        try:
            self._timer.start(_POLL_MS if next(steps) else 0)
            return
        except StopIteration as finished:
            outcome = (finished.value, None)
        except Exception as error:
            outcome = (None, error)
        self._running = None
        done(*outcome)

    def stop(self) -> None:
        """Cancel the job, if any, and end the worker with all that it holds."""
        self._timer.stop()
        running = self._running
        self._running = None
        if running:
            running.close()
        self.stop_worker()

    def stop_worker(self) -> None:
        worker = self._worker
        self._worker = None
        if worker:
            worker.stop()

    def _begin(self, job: Job[Any], progress: Progress) -> Generator[bool, None, Any]:
        if self.busy:
            raise InputError("GliomaGrader is busy with another job.")
        self._running = self._steps(job, progress)
        return self._running

    def _steps(self, job: Job[T], progress: Progress) -> Generator[bool, None, T]:
        reply = None
        while True:
            try:
                message = job.send(reply)
            except StopIteration as finished:
                value: T = finished.value
                return value
            reply = (
                None
                if message is None
                else (yield from self.worker.ask(message, progress, self.note))
            )
            yield False
