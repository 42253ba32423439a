"""The CPU time of the bundled networks on one study, with loading them and preparing their input.

OMP_NUM_THREADS=1 python -m tools.benchmarks.networks STUDY
"""

import argparse
import time
from pathlib import Path

from GliomaGraderLib.core.options import Images
from GliomaGraderLib.networks.brain import find_brain
from GliomaGraderLib.networks.runtime import network
from GliomaGraderLib.networks.series_classifier import series_probabilities
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.segmentation.evidence import Evidence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    aligned = read_and_align(Images(folder=parser.parse_args().study))
    evidence = Evidence(aligned)
    network.cache_clear()
    steps = {
        "brain": lambda: find_brain(aligned.images[aligned.study.reference]),
        "series": lambda: [
            series_probabilities(aligned.scaled(name), aligned.working_brain)
            for name in aligned.anatomical_series
        ],
        "tumour": lambda: evidence.tumour,
        "anatomy": lambda: evidence.anatomy,
    }
    cpu_s = {}
    for name, step in steps.items():
        start_s = time.process_time()
        step()
        cpu_s[name] = time.process_time() - start_s
    listed = ", ".join(f"{name} {seconds:.2f}" for name, seconds in cpu_s.items())
    print(f"{sum(cpu_s.values()):.2f} CPU s: {listed}")


if __name__ == "__main__":
    main()
