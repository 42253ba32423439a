"""A batch on one worker and on two, killed and resumed; training; and a long batch's memory.

python -m tools.benchmarks.cohort FOLDER_OF_STUDIES --target COLUMN
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from GliomaGraderLib.cohort.entries import read_cohort
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.io.volumes import write_volume
from tools.benchmarks.timing import COMMAND, cost


def throughput(cohort: Path, scratch: Path) -> None:
    half = len(read_cohort(cohort).entries) // 2
    cores = os.sched_getaffinity(0)
    with_empty_cache(scratch / "two workers")
    both = cost(*COMMAND, "batch", cohort, "--jobs", 2, "--out", scratch / "whole").wall_s
    os.sched_setaffinity(0, {min(cores)})
    with_empty_cache(scratch / "one worker")
    command = [*COMMAND, "batch", str(cohort), "--jobs", "1", "--out", str(scratch / "resumed")]
    start = time.perf_counter()
    with subprocess.Popen(command, start_new_session=True) as process:
        while len(list(scratch.glob("resumed/*/.fingerprint"))) < half and process.poll() is None:
            time.sleep(0.2)
        os.killpg(process.pid, signal.SIGKILL)
    cost(*command)
    alone = time.perf_counter() - start
    os.sched_setaffinity(0, cores)
    same = (scratch / "whole/results.csv").read_bytes() == (
        scratch / "resumed/results.csv"
    ).read_bytes()
    print(
        f"two workers {both:.0f} s; one worker on one core, killed and resumed, {alone:.0f} "
        f"s; equal: {same}"
    )


def training(cohort: Path, target: str, scratch: Path) -> None:
    options = ("--recipe", "radiomics-boost", "--target", target, "--jobs", 1)
    with_empty_cache(scratch / "training")
    for title in ("from nothing", "from the cache"):
        took = cost(*COMMAND, "train", cohort, *options, "--out", scratch / "model")
        print(f"train {title}: {took.wall_s:.0f} s")


def with_empty_cache(folder: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = os.environ["XDG_STATE_HOME"] = str(folder)


def memory(scratch: Path) -> None:
    study = synthetic_study(spacing_mm=4)
    for name in ("t1c", "flair", "mask"):
        write_volume(study[name], scratch / "study" / f"{name}.nrrd")
    for count in (20, 500):
        sheet = scratch / f"{count}.csv"
        sheet.write_text(
            "id,folder\n" + "".join(f"{n},study\n" for n in range(count)), encoding="ascii"
        )
        print(
            f"{count:4} synthetic cases",
            cost(*COMMAND, "batch", sheet, "--jobs", 2, "--out", scratch / str(count)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--target", required=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        throughput(arguments.cohort, Path(scratch))
        training(arguments.cohort, arguments.target, Path(scratch))
        memory(Path(scratch))


if __name__ == "__main__":
    main()
