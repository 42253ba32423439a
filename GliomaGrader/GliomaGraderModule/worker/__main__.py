"""The worker process. It serves one request for each line on its standard input."""

import os
import queue
import shutil
import signal
import threading
import traceback
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderModule.worker import mailbox
from GliomaGraderModule.worker.service import Service


def _end_with_parent(folder: Path, pipe: int, requests: "queue.Queue[None]") -> None:
    while os.read(pipe, 1):
        requests.put(None)
    _end(folder)


def _end(folder: Path) -> None:
    """The folder holds a patient's images."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.name == "posix":
        os.killpg(0, signal.SIGKILL)  # with any pool of its own
    os._exit(0)


def main() -> None:
    folder = Path.cwd()
    requests: queue.Queue[None] = queue.Queue()
    # Off the standard input, where a pending read blocks the loading of libraries on Windows.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=(folder, pipe, requests), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: _end(folder))
    service = Service(folder)
    while requests.get() is None:
        message, directory = mailbox.load(folder / mailbox.REQUEST)
        try:
            os.chdir(directory)  # relative paths mean what they mean in Slicer's console
            reply = service.answer(message)
        except InputError as error:
            reply = InputError(str(error))
        except Exception:
            reply = RuntimeError(traceback.format_exc())
        mailbox.save(folder / mailbox.REPLY, reply)


if __name__ == "__main__":
    main()
