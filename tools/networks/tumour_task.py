"""Training patches for the tumour network."""

from collections.abc import Collection
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.networks import inputs
from tools.networks import augment, synthesis, tumour_loss
from tools.networks.atlas import structure_number
from tools.networks.examples import BRAIN, REGIONS, Example, load_example
from tools.networks.patients import Patient
from tools.networks.synthesis import Patch

_SMALL_PATCH, _LARGE_PATCH = (48, 48, 48), (56, 72, 56)
_DROPOUT = {"t1": 0.15, "t1c": 0.14, "t2": 0.4}
# Where tumours are rare in the data, but not in a clinic.
_RARE_SITES = ("cerebellum", "cerebellum", "brainstem", "deep")
SUBTRACTION_CHANNELS = slice(4, 6)
_ENHANCING_VOXELS = 300  # a millilitre
_FOCUS_WEIGHT, _AGREEMENT_WEIGHT = 0.3, 0.3


class Idea(StrEnum):
    """What can be left out of a run, to see whether it helps."""

    TRANSPLANT = "transplant"
    PAINT = "paint"
    SUBTRACTION = "subtraction"
    FOCI = "foci"
    AGREEMENT = "agreement"


class TumourTask:
    """Three sigmoids: whole tumour, core, enhancing.

    A target has two further channels: the weights of the enhancing foci, and 1 where the patch
    is the one before it again, with fewer series.
    """

    channels, outputs = inputs.TUMOUR_CHANNELS, 3

    def __init__(self, patients: list[Patient], work: Path, without: Collection[Idea] = ()) -> None:
        self.ideas = set(Idea) - set(without)
        self.examples = [load_example(patient, work) for patient in patients]
        self.tumours = [example for example in self.examples if example.patient.has_tumour]

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        shape = _SMALL_PATCH if rng.random() < 0.8 else _LARGE_PATCH
        first = self._tumour(rng, shape)
        if Idea.AGREEMENT in self.ideas and "t2" in first.series and rng.random() < 0.4:
            fewer = [name for name in first.series if name != "t2"]
            pairs = [self._pair(first, first.series), self._pair(first, fewer, repeated=True)]
        else:
            second = self._tumour(rng, shape)
            pairs = [self._pair(patch, _some_series(rng, patch)) for patch in (first, second)]
        third = self._tumour(rng, shape) if rng.random() < 0.35 else self._elsewhere(rng, shape)
        pairs.append(self._pair(third, _some_series(rng, third)))
        images, targets = zip(*pairs, strict=True)
        return np.stack(images), np.stack(targets)

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        loss = tumour_loss.region_loss(logits, target[:, :3])
        if Idea.FOCI in self.ideas:
            loss += _FOCUS_WEIGHT * tumour_loss.focus_loss(logits[:, 2], target[:, 2], target[:, 3])
        if target[1, 4].any():
            loss += _AGREEMENT_WEIGHT * tumour_loss.disagreement(logits[0], logits[1])
        return loss

    def _tumour(self, rng: Generator, shape: tuple[int, ...]) -> Patch:
        example = _drawn(rng, self.tumours)
        on_enhancement = len(example.enhancing_voxels) and rng.random() < 0.3
        centres = example.enhancing_voxels if on_enhancement else example.tumour_voxels
        if Idea.TRANSPLANT in self.ideas and rng.random() < 0.2:
            patch = moved_tumour(rng, example, _drawn(rng, self.examples), shape)
        else:
            patch = _cut(rng, example, _one_of(rng, centres) + rng.uniform(-8, 8, 3), shape)
        if Idea.PAINT in self.ideas:
            patch = _with_other_enhancement(rng, patch)
        return _finished(rng, patch, example)

    def _elsewhere(self, rng: Generator, shape: tuple[int, ...]) -> Patch:
        example = _drawn(rng, self.examples)
        centres = example.decoy_voxels if rng.random() < 0.6 else example.brain_voxels
        patch = _cut(rng, example, _one_of(rng, centres) + rng.uniform(-8, 8, 3), shape)
        return _finished(rng, patch, example)

    def _pair(
        self, patch: Patch, names: Collection[str], *, repeated: bool = False
    ) -> tuple[Array, Array]:
        image = inputs.tumour_input({name: patch.series[name] for name in names}, patch.brain)
        if Idea.SUBTRACTION not in self.ideas:
            image[SUBTRACTION_CHANNELS] = 0
        target = np.zeros((5, *patch.brain.shape), np.float32)
        target[:3] = patch.regions * patch.brain
        if "t1c" not in names:
            target[2] = np.nan
        target[3] = tumour_loss.focus_weights(target[2])
        target[4] = repeated
        return image, target


def moved_tumour(rng: Generator, donor: Example, host: Example, shape: tuple[int, ...]) -> Patch:
    rare = host.structure_voxels(structure_number(str(rng.choice(_RARE_SITES))))
    site = _one_of(rng, rare if len(rare) and rng.random() < 0.7 else host.brain_voxels)
    # A tumour that size would not fit the posterior fossa, and small ones are rare too.
    radius = np.sqrt(donor.tumour_voxels.var(axis=0).sum())
    shrink = np.clip(radius / rng.uniform(5, 16), 1, 2.2)
    pose = augment.random_pose(rng, tilt_degrees=60, zoom=0.1) * shrink
    middle = np.median(donor.tumour_voxels, axis=0)
    tumour = _as_patch(rng, donor, augment.warped_patch(donor.volume, middle, pose, shape))
    return synthesis.transplanted(tumour, _cut(rng, host, site, shape))


def _drawn(rng: Generator, examples: list[Example]) -> Example:
    """Lower-grade brains are few, and the only ones that show a labelled non-enhancing core."""
    patients = [example.patient for example in examples]
    weights = np.array(
        [0.6 if p.has_skull else 1.8 if p.high_grade is False else 1 for p in patients]
    )
    return examples[rng.choice(len(examples), p=weights / weights.sum())]


def _one_of(rng: Generator, voxels: Array) -> Array:
    return np.asarray(voxels[rng.integers(len(voxels))])


def _cut(rng: Generator, example: Example, centre: Array, shape: tuple[int, ...]) -> Patch:
    if rng.random() < 0.6:
        pose = augment.random_pose(rng, tilt_degrees=14, zoom=0.25)
        values = augment.warped_patch(example.volume, centre, pose, shape)
    else:
        values = augment.plain_patch(example.volume, centre, shape)[..., :: rng.choice([-1, 1])]
    if rng.random() < 0.2:
        values = np.flip(values, rng.choice([1, 2]))
    return _as_patch(rng, example, np.ascontiguousarray(values))


def _as_patch(rng: Generator, example: Example, values: Array) -> Patch:
    series, regions = example.series(values), values[REGIONS]
    if not example.patient.has_skull:
        return Patch(series, values[BRAIN] > 0.5, regions)
    # Heads have an outline only, but what gets no brighter with contrast surely does not enhance.
    inside = regions[0] > 0.05
    t1c = series["t1c"].values
    quiet = (t1c - series["t1"].values < 0.1) | (t1c < 0.85)
    regions[1] = np.where(inside, np.nan, 0)
    regions[2] = np.where(inside & ~quiet, np.nan, 0)
    return Patch(series, values[BRAIN] > rng.uniform(0.1, 0.7), regions)


def _with_other_enhancement(rng: Generator, patch: Patch) -> Patch:
    enhances = bool(np.count_nonzero(patch.regions[2] > 0.5) > _ENHANCING_VOXELS)
    if "t1" in patch.series and enhances:
        chance = rng.random()
        if chance < 0.25:
            return synthesis.faded(rng, patch)
        if chance < 0.33:
            patch, enhances = synthesis.unenhanced(patch), False
    return patch if enhances or rng.random() < 0.6 else synthesis.painted(rng, patch)


def _finished(rng: Generator, patch: Patch, example: Example) -> Patch:
    series = dict(patch.series)
    if "t1" in series and rng.random() < 0.05:
        # Some T1s hold contrast agent already, and subtraction then hides the enhancement.
        t1, t1c = series["t1"], series["t1c"]
        agent = np.float32(rng.uniform(0.4, 0.9)) * (t1c.values - t1.values).clip(min=0)
        series["t1"] = replace(t1, values=t1.values + agent)
    series = augment.rescanned(rng, series, thin_slices=not example.patient.has_skull)
    return Patch(series, patch.brain, patch.regions)


def _some_series(rng: Generator, patch: Patch) -> list[str]:
    if rng.random() < 0.04:
        return ["flair"]
    return [name for name in patch.series if rng.random() >= _DROPOUT.get(name, 0)]
