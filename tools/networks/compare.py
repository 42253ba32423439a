"""Compare runs of the tumour network on the tuning patients, around each tumour, at 1.5 mm.

python -m tools.networks.compare DATA WORK all without-paint
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from GliomaGraderLib.cohort.comparison import dice
from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.runtime import open_graph
from tools.networks import augment, synthesis
from tools.networks.examples import BRAIN, REGIONS, Example, load_example
from tools.networks.patients import Part, patients
from tools.networks.synthesis import Patch
from tools.networks.tumour_task import SUBTRACTION_CHANNELS, Idea, moved_tumour

_VOXEL_ML = inputs.TUMOUR_SPACING_MM**3 / 1000
_CONTEXT_VOXELS = 12
_PATCH = (48, 48, 48)


class Candidate:
    def __init__(self, run: Path) -> None:
        self.graph = open_graph((run / "tumour.onnx").read_bytes())
        self.sees_subtraction = not run.name.endswith(Idea.SUBTRACTION)

    def __call__(self, patch: Patch, without: str = "") -> Mask:
        series = {name: one for name, one in patch.series.items() if name != without}
        image = inputs.tumour_input(series, patch.brain)
        if not self.sees_subtraction:
            image[SUBTRACTION_CHANNELS] = 0
        return np.asarray((self.graph.run(None, {"image": image[None]})[0][0] > 0) & patch.brain)


def around_tumour(example: Example) -> Patch:
    low, high = example.tumour_voxels.min(axis=0), example.tumour_voxels.max(axis=0)
    blocks = (high - low + 2 * _CONTEXT_VOXELS) // inputs.SIZE_MULTIPLE
    shape = tuple(int(count) * inputs.SIZE_MULTIPLE for count in blocks)
    values = augment.plain_patch(example.volume, (low + high) / 2, shape)
    return Patch(example.series(values), values[BRAIN] > 0.5, values[REGIONS])


def figures(find: Candidate, examples: list[Example]) -> Iterator[tuple[str, float]]:
    brains = [e for e in examples if not e.patient.has_skull]
    rng = np.random.default_rng(0)
    for example in examples:
        patch = around_tumour(example)
        found, truth = find(patch), patch.regions > 0.5
        if example.patient.has_skull:
            yield "heads", dice(found[0], truth[0])
            continue
        yield "whole", dice(found[0], truth[0])
        yield "core", dice(found[1], truth[1])
        if _ml(truth[2]) < 1:
            yield "false mL", _ml(found[2] & found[0])
            continue
        yield "enhancing", dice(found[2], truth[2])
        yield "change without T2", abs(_ml(find(patch, "t2")[2]) - _ml(found[2])) / _ml(truth[2])
        yield "faded (synthetic)", dice(find(synthesis.faded(rng, patch))[2], truth[2])
    for donor in 2 * brains:
        moved = moved_tumour(rng, donor, brains[rng.integers(len(brains))], _PATCH)
        yield "moved (synthetic)", dice(find(moved)[0], moved.regions[0] > 0.5)


def _ml(mask: Array) -> float:
    return float(np.count_nonzero(mask) * _VOXEL_ML)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("runs", nargs="+", metavar="NAME")
    arguments = parser.parse_args()
    tuning = patients(arguments.data, Part.TUNING)
    examples = [load_example(patient, arguments.work) for patient in tuning if patient.has_tumour]
    for name in arguments.runs:
        values = defaultdict(list)
        for title, value in figures(Candidate(arguments.work / name), examples):
            values[title].append(value)
        print(
            name,
            {title: round(float(np.mean(each)), 3) for title, each in values.items()},
            flush=True,
        )


if __name__ == "__main__":
    main()
