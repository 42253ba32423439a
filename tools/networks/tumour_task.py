"""Training patches and the loss of the tumour network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array, Grid, resample
from GliomaGraderLib.networks import inputs
from tools.networks import augment
from tools.networks.patients import Patient

BRAIN, REGIONS = 4, slice(5, 8)  # channels of an example, after the four series
DROPOUT = {"t1": 0.15, "t2": 0.45}
_MISS_COSTS = (1.5, 2.0, 3.0)


@dataclass(frozen=True)
class Example:
    patient: Patient
    volume: Array
    series: tuple[str, ...]
    centres: tuple[Array, Array, Array]  # voxels of the brain, the tumour, and bright normal tissue


def prepare(patient: Patient, work: Path) -> Example:
    series = patient.series()
    brain_image = patient.brain(work)
    extent = Grid.of(brain_image).points_mm(np.argwhere(sitk.GetArrayViewFromImage(brain_image)))
    grid = Grid.around(extent, inputs.TUMOUR_SPACING_MM)
    brain = resample(brain_image, grid) > 0.5
    volume = np.zeros((8, *grid.shape), np.float32)
    for index, name in enumerate(inputs.NETWORK_SERIES):
        if name in series:
            volume[index] = inputs.standardised(resample(series[name], grid), brain)
    volume[BRAIN] = ndimage.gaussian_filter(brain.astype(np.float32), 1.0)
    volume[REGIONS] = patient.regions(grid)
    tumour = volume[REGIONS][0] > 0.5
    flair = np.where(brain & ~ndimage.binary_dilation(tumour, iterations=8), volume[3], 0)
    decoys = flair > np.percentile(flair[brain], 99.5)
    brain_at, tumour_at, decoys_at = (np.argwhere(m)[::7] for m in (brain, tumour, decoys))
    return Example(patient, volume, tuple(series), (brain_at, tumour_at, decoys_at))


class TumourTask:
    """Three sigmoids: whole tumour, core, enhancing. NaN in a target means not known.

    The first stage learns to mark too little, of faint enhancement above all. The `sensitive`
    second stage fades enhancement, and makes a missed voxel cost more than a false one.
    """

    channels = 6
    outputs = 3

    def __init__(self, training: list[Patient], work: Path, *, sensitive: bool = False) -> None:
        self.sensitive = sensitive
        self.examples = [prepare(patient, work) for patient in training]
        # Lower-grade brains are few, and the only ones that show a labelled non-enhancing core.
        weights = np.array([0.7 if p.has_skull else 1 if p.high_grade else 1.8 for p in training])
        self.weights = weights / weights.sum()

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        shape = (48, 48, 48) if rng.random() < 0.75 else (56, 72, 56)
        kinds = (1, 1, rng.choice(3, p=(0.55, 0.15, 0.3)))
        images, targets = zip(*(self._patch(rng, shape, kind) for kind in kinds), strict=True)
        return np.stack(images), np.stack(targets)

    def _patch(self, rng: Generator, shape: tuple[int, ...], kind: int) -> tuple[Array, Array]:
        example = self.examples[rng.choice(len(self.examples), p=self.weights)]
        centres = example.centres[kind]
        centre = centres[rng.integers(len(centres))] + rng.uniform(-8, 8, 3)
        if rng.random() < 0.6:
            pose = augment.random_pose(rng, tilt_degrees=14, zoom=0.25)
            patch = augment.warped_patch(example.volume, centre, pose, shape)
        else:
            patch = augment.plain_patch(example.volume, centre, shape)[..., :: rng.choice([-1, 1])]
        if rng.random() < 0.25:
            patch = np.flip(patch, rng.choice([1, 2]))
        series = {name: patch[inputs.NETWORK_SERIES.index(name)] for name in example.series}
        target = patch[REGIONS].copy()
        brain = patch[BRAIN] > (rng.uniform(0.1, 0.7) if example.patient.has_skull else 0.5)
        if example.patient.has_skull:
            _hide_sub_regions(target, series, 0.0 if self.sensitive else 0.5)
        elif rng.random() < 0.06:
            # The same tumour without contrast: enhancement must be seen, not guessed from shape.
            series["t1c"] = series["t1"]
            target[2] = 0
        elif self.sensitive and rng.random() < 0.25:
            fade = np.float32(rng.uniform(0.2, 0.6))
            series["t1c"] = (1 - fade) * series["t1c"] + fade * series["t1"]
        kept = {
            name: image for name, image in series.items() if rng.random() >= DROPOUT.get(name, 0)
        }
        scanned = _rescanned(rng, kept, thin_slices=not example.patient.has_skull)
        return inputs.tumour_input(scanned, brain), target * brain

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        known = (~target.isnan()).float()
        target = target.nan_to_num()
        missed = torch.tensor(_MISS_COSTS if self.sensitive else (1.0,) * 3).view(3, 1, 1, 1)
        entropy = functional.binary_cross_entropy_with_logits(
            logits, target, known, pos_weight=missed
        )
        probability = logits.sigmoid() * known
        overlap = (probability * target).sum((2, 3, 4))
        total = (probability.square() + target.square()).sum((2, 3, 4))
        pooled = (2 * overlap.sum(0) + 20) / (total.sum(0) + 20)
        # Per patch too, so that small tumours count; the constant keeps empty patches gentle.
        each = (2 * overlap + 100) / (total + 100)
        return torch.as_tensor(2 * entropy + 1 - (pooled.mean() + each.mean()) / 2)


def _hide_sub_regions(target: Array, series: dict[str, Array], darker_than: float) -> None:
    """`heads/` outlines the whole tumour only, but what is dark on T1c surely does not enhance."""
    inside = target[0] > 0.05
    dark = (series["t1c"] < darker_than) & (series["t1c"] - series["t1"] < darker_than + 0.5)
    target[1] = np.where(inside, np.nan, 0)
    target[2] = np.where(inside & ~dark, np.nan, 0)


def _rescanned(rng: Generator, series: dict[str, Array], *, thin_slices: bool) -> dict[str, Array]:
    thick = thin_slices and rng.random() < 0.3
    scanned = {}
    for name, original in series.items():
        image = original
        if name in ("t1c", "flair") and "t1" in series and rng.random() < 0.25:
            # More or less T1 weighting changes the contrast of grey against white matter.
            image = image + np.float32(rng.uniform(-0.35, 0.35)) * series["t1"].clip(-3, 1.5)
        bright, dark = np.exp(rng.normal(0, 0.15) + rng.normal(0, (0.25, 0.2))).astype(np.float32)
        image = np.maximum(image, 0) * bright + np.minimum(image, 0) * dark
        image += np.float32(rng.normal(0, 0.15))
        if rng.random() < 0.5:
            bias = augment.smooth_field(rng, image.shape) * np.float32(rng.uniform(0, 0.12))
            image += bias * (image + 4).clip(min=0)
        if name != "t1c" and rng.random() < 0.25:
            image = augment.shifted(image, int(rng.integers(3)), rng.uniform(-1.3, 1.3))
        if rng.random() < 0.4:
            image = image + rng.standard_normal(image.shape, np.float32) * np.float32(
                rng.uniform(0, 0.3)
            )
        if thick and rng.random() < 0.8:
            axis = int(rng.choice(3, p=(0.8, 0.1, 0.1)))
            image = augment.thick_slices(rng, image, axis, rng.uniform(2, 4.5))
        scanned[name] = image
    return scanned
