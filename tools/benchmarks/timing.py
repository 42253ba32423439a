"""The cost of a whole process. Linux and macOS only."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    ),
    "1",
)
# With bytecode, as an installed package has.
_ENVIRONMENT = ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
COMMAND = (sys.executable, "-m", "GliomaGraderLib")


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    output: str

    def __str__(self) -> str:
        return f"{self.cpu_s:7.2f} CPU s {self.wall_s:7.2f} s {self.peak_mb:6.0f} MB"


def cost(*command: object, repeats: int = 1) -> Cost:
    """On one thread; the cheapest of the repeats."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | _ENVIRONMENT,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        runs.append(
            Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak_mb, output)
        )
    return min(runs, key=lambda run: run.cpu_s)
