"""Running a job for each entry, so that one that fails or crashes stops no other."""

import contextlib
import os
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import joblib
import psutil
from joblib.externals.loky.process_executor import TerminatedWorkerError

from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.core.errors import InputError, require_extra
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.vocabulary import Progress

T = TypeVar("T")
_MOST_DEFAULT_JOBS = 4  # each may need 1.5 GB
_CONNECT_TIMEOUT_S = 10
_WATCH_INTERVAL_S = 0.2


@dataclass(frozen=True)
class Failure:
    reason: str


def for_each(
    job: Callable[[Entry], T],
    entries: Sequence[Entry],
    progress: Progress,
    workers: Workers,
) -> list[T | Failure]:
    """In the entries' order."""
    if workers.jobs is not None and workers.jobs < 1:
        raise InputError(f"The number of jobs must be at least 1, not {workers.jobs}.")
    wanted = workers.jobs or min(joblib.cpu_count(), _MOST_DEFAULT_JOBS)
    jobs = min(wanted, max(len(entries), 1))
    scheduler = workers.scheduler
    done: dict[int, T | Failure] = {
        n: Failure(entry.problem) for n, entry in enumerate(entries) if entry.problem
    }

    def run(numbers: list[int], at_once: int) -> None:
        # At least two workers, or joblib would run the job in this process, crash included.
        pool = joblib.Parallel(
            n_jobs=-1 if scheduler else max(at_once, 2),
            pre_dispatch="2*n_jobs" if scheduler else at_once,
            batch_size=1,
            return_as="generator_unordered",
        )
        for number, outcome in pool(joblib.delayed(_guarded)(job, n, entries[n]) for n in numbers):
            done[number] = outcome
            progress(len(done) / len(entries), f"{len(done)} of {len(entries)} cases")

    with _backend(jobs, scheduler) as crash:
        while waiting := [n for n in range(len(entries)) if n not in done]:
            try:
                run(waiting, jobs)
            except crash:
                # Any of the cases under way may be to blame: try each alone.
                for suspect in [n for n in waiting if n not in done][:jobs]:
                    try:
                        run([suspect], 1)
                    except crash:
                        done[suspect] = Failure("The process crashed, or ran out of memory.")
    return [done[number] for number in range(len(entries))]


def _end_with(parent_id: int) -> None:
    """A process that is killed cannot stop its workers, so each of them watches it."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_INTERVAL_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _guarded(job: Callable[[Entry], T], number: int, entry: Entry) -> tuple[int, T | Failure]:
    import SimpleITK as sitk

    if threads := os.environ.get("OMP_NUM_THREADS", "").split(",")[0]:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(int(threads))
    try:
        return number, job(entry)
    except InputError as error:
        return number, Failure(str(error))
    except Exception as error:
        traceback.print_tb(error.__traceback__)  # the message may name a patient's folder
        return number, Failure(f"Unexpected {type(error).__name__}: {error}")


@contextlib.contextmanager
def _backend(jobs: int, scheduler: str | None) -> Iterator[type[Exception]]:
    """Yields the error by which this backend reports a dead worker."""
    if scheduler is None:
        pool = joblib.parallel_config(
            "loky",
            inner_max_num_threads=max(1, joblib.cpu_count() // jobs),
            initializer=_end_with,
            initargs=(os.getpid(),),
        )
        with pool, warnings.catch_warnings():
            # loky renews a worker that has grown, as after a large study. No case is lost.
            warnings.filterwarnings("ignore", "A worker stopped while")
            yield TerminatedWorkerError
        return
    require_extra("cluster", "A Dask scheduler")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    with client, joblib.parallel_config("dask"):
        yield KilledWorker
