"""The CPU time of each bundled network in one automatic run.

python -m tools.benchmarks.networks STUDY...
"""

import argparse
import cProfile
import os
import pstats
import time
from pathlib import Path

from tools.benchmarks.timing import ONE_THREAD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path, nargs="+")
    os.environ.update(ONE_THREAD)
    from GliomaGraderLib import grade

    steps = ("find_brain", "series_probabilities", "find_tumour", "find_anatomy")
    for study in parser.parse_args().studies:
        with cProfile.Profile(time.process_time) as profile:
            grade(study, ignore_mask=True)
        functions = pstats.Stats(profile).get_stats_profile().func_profiles
        cpu_s = {step: functions[step].cumtime for step in steps}
        listed = ", ".join(f"{step} {seconds:.2f}" for step, seconds in cpu_s.items())
        print(f"{study.name}: {sum(cpu_s.values()):.2f} CPU s ({listed})")


if __name__ == "__main__":
    main()
