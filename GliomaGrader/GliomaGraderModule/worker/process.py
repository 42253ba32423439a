"""Starting, asking and stopping the worker process."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.vocabulary import Progress
from GliomaGraderModule import ROOT
from GliomaGraderModule.worker import mailbox
from GliomaGraderModule.worker.frames import FramesFile
from GliomaGraderModule.worker.messages import Message

_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Worker:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="GliomaGrader-"))
        self.files: dict[tuple[str, str], FramesFile] = {}  # by a node's id and checksum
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

    def ask(
        self, message: Message, progress: Progress, note: Callable[[str], None]
    ) -> Generator[bool, None, Any]:
        """Yields True while it waits."""
        log = self.folder / mailbox.PROGRESS
        reply = self.folder / mailbox.REPLY
        log.write_bytes(b"")
        mailbox.save(self.folder / mailbox.REQUEST, (message, Path.cwd()))
        assert self.process.stdin
        with contextlib.suppress(OSError):  # a dead worker is reported below
            self.process.stdin.write(b"\n")
        shown = 0
        while True:
            is_answered = reply.exists()  # looked at first, so that no last note is missed
            lines = log.read_bytes().split(b"\n")[shown:-1]
            shown += len(lines)
            for fraction, text in map(json.loads, lines):
                if fraction is None:
                    note(text)
                else:
                    progress(fraction, text)
            if is_answered:
                break
            if self.process.poll() is not None:
                said = (self.folder / "log").read_text(encoding="utf-8", errors="replace")
                raise RuntimeError(f"The worker process ended unexpectedly. {said[-2000:]}")
            yield True
        answer = mailbox.load(reply)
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
