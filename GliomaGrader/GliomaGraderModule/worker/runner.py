"""Running jobs in the worker process, without threads: they stall in desktop Slicer.

A job is a generator. It yields a `Call` and is sent the worker's reply, or yields None to let
the window breathe. So one job serves the console, which waits, and the panel, which does not.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import qt

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderModule import ROOT
from GliomaGraderModule.worker import messages

T = TypeVar("T")
_POLL_MS = 15
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]


Job: TypeAlias = Generator[Call | None, Any, T]


class Worker:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="GliomaGrader-"))
        search_path = [str(Path(__file__).parents[2]), str(ROOT), os.environ.get("PYTHONPATH", "")]
        environment = {
            "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "GliomaGraderModule.worker"],
                cwd=self.folder,
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                start_new_session=True,
                creationflags=_NO_WINDOW,
            )

    def ask(self, call: Call, progress: Progress) -> Generator[bool, None, Any]:
        """Yields True while it waits."""
        log, reply = self.folder / messages.PROGRESS, self.folder / messages.REPLY
        log.write_bytes(b"")
        messages.save(self.folder / messages.REQUEST, (*call, Path.cwd()))
        assert self.process.stdin
        with contextlib.suppress(OSError):  # a dead worker is reported below
            self.process.stdin.write(b"\n")
        shown = 0
        while not reply.exists():
            if self.process.poll() is not None:
                said = (self.folder / "log").read_text(encoding="utf-8", errors="replace")
                raise RuntimeError(f"The worker process ended unexpectedly. {said[-2000:]}")
            if len(lines := log.read_bytes().split(b"\n")[:-1]) > shown:
                shown = len(lines)
                progress(*json.loads(lines[-1]))
            yield True
        answer = messages.load(reply)
        reply.unlink()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        """With its children: PythonSlicer is only a launcher, and a batch has a pool."""
        if sys.platform == "win32":
            command = ["taskkill", "/F", "/T", "/PID", str(self.process.pid)]
            subprocess.run(command, capture_output=True, check=False, creationflags=_NO_WINDOW)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


class Runner:
    """One job at a time."""

    def __init__(self) -> None:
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
        running, self._running = self._running, None
        if running:
            running.close()
        self.stop_worker()

    def stop_worker(self) -> None:
        worker, self._worker = self._worker, None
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
                call = job.send(reply)
            except StopIteration as finished:
                value: T = finished.value
                return value
            reply = None if call is None else (yield from self.worker.ask(call, progress))
            yield False
