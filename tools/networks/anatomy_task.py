"""Training volumes and the loss of the network that names the brain's structures."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.networks import inputs
from tools.networks import augment
from tools.networks.brain_task import BADLY_LABELLED
from tools.networks.examples import BRAIN, Example, load_example
from tools.networks.patients import Patient

_PATCH = (56, 64, 56)
_STRUCTURES = len(inputs.STRUCTURES)
_OUTSIDE = -1


class AnatomyTask:
    """A softmax over the structures, and one sigmoid for the patient's left."""

    channels, outputs = 6, _STRUCTURES + 1

    def __init__(self, patients: list[Patient], work: Path) -> None:
        self.examples = [load_example(p, work) for p in patients if p.id not in BADLY_LABELLED]
        self.coarse = [inputs.halved(example.volume[: BRAIN + 1]) for example in self.examples]
        # The heads' thick slices and guessed spacing make their labels the poorer ones.
        weights = np.array([0.4 if example.patient.has_skull else 1 for example in self.examples])
        self.weights = weights / weights.sum()

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        chosen = rng.choice(len(self.examples), 2, p=self.weights)
        pairs = [_pair(rng, self.examples[n], self.coarse[n]) for n in chosen]
        images, targets = zip(*pairs, strict=True)
        return np.stack(images), np.stack(targets)

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        brain = target[:, 0] != _OUTSIDE
        voxels = logits.movedim(1, -1)[brain]
        structure, left = target[:, 0][brain], target[:, 1][brain].float()
        log_shares = voxels[:, :_STRUCTURES].log_softmax(1)
        shares, truth = log_shares.exp(), functional.one_hot(structure, _STRUCTURES)
        # Dice, so that the insula and the callosum count as much as a lobe.
        dice = (2 * (shares * truth).sum(0) + 10) / ((shares.square() + truth).sum(0) + 10)
        side = functional.binary_cross_entropy_with_logits(voxels[:, _STRUCTURES], left)
        return functional.nll_loss(log_shares, structure) + 1 - dice.mean() + side


def _pair(rng: Generator, example: Example, coarse: Array) -> tuple[Array, Array]:
    pose = augment.random_pose(rng, tilt_degrees=10, zoom=0.2)
    centre = np.array(coarse.shape[1:]) / 2 + rng.uniform(-3, 3, 3)
    points = augment.sampling_points(coarse.shape[1:], centre, pose, _PATCH)
    # Bent, as by a mass.
    bend = np.stack([augment.smooth_field(rng, _PATCH, 5) for _ in range(3)], axis=-1)
    points += torch.from_numpy(bend * np.float32(rng.uniform(0, 0.05)))
    values = augment.sampled(coarse, points)
    sided = augment.sampled(example.anatomy[None].astype(np.float32), points, "nearest")[0]
    brain = (values[BRAIN] > rng.uniform(0.3, 0.7)) & (sided > 0)
    if rng.random() < 0.15:
        brain &= augment.field_of_view(rng, _PATCH)
    first = "t1" if "t1" in example.levels and rng.random() < 0.25 else "t1c"
    # With neither, as when there is only an ADC map, the brain's shape must do.
    names = ([first, "flair"], [first], ["flair"], [])[rng.choice(4, p=(0.68, 0.12, 0.15, 0.05))]
    scans = {
        name: augment.degraded(rng, example.series(values)[name].values, inputs.BRAIN_SPACING_MM)
        for name in names
    }
    numbers = sided.astype(np.int64) - 1
    left = (numbers >= _STRUCTURES) != (np.linalg.det(pose) < 0)
    target = np.stack([np.where(brain, numbers % _STRUCTURES, _OUTSIDE), left])
    return inputs.anatomy_input(inputs.scaled(scans, brain), brain), target
