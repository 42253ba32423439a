"""Training volumes and the loss of the brain network."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array, Grid, bounding_box, coarsened, resample
from GliomaGraderLib.networks import inputs
from tools.networks import augment
from tools.networks.patients import Patient

# The teacher's outlines of these are visibly wrong.
BADLY_LABELLED = ("TCGA-DU-7014", "TCGA-DU-A5TW", "TCGA-EZ-7264", "TCGA-DU-A5TT")
_PATCH = (56, 72, 64)


def prepare(patient: Patient, work: Path) -> Array:
    """The series as channels, each with tissue near 1, and the brain last."""
    series = patient.series()
    spacing_mm = inputs.BRAIN_SPACING_MM
    grid = Grid.around(
        Grid.of(series["t1c"]).points_mm(_corners(series["t1c"].GetSize())), spacing_mm
    )
    brain = resample(coarsened(patient.brain(work) * 100, spacing_mm), grid) / 100
    images = [resample(coarsened(image, spacing_mm), grid) for image in series.values()]
    return np.stack([*(image / np.median(image[brain > 0.5]) for image in images), brain])


def _corners(size: tuple[int, ...]) -> Array:
    return np.array([(0, 0, 0), np.array(size[::-1]) - 1])


class BrainTask:
    channels, outputs = 1, 1

    def __init__(self, patients: list[Patient], work: Path) -> None:
        usable = [patient for patient in patients if patient.id not in BADLY_LABELLED]
        self.heads = [prepare(patient, work) for patient in usable if patient.has_skull]
        self.brains = [prepare(patient, work) for patient in usable if not patient.has_skull]

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        pairs = np.stack([self._example(rng) for _ in range(2)])
        return pairs[:, :1], pairs[:, 1:]

    def _example(self, rng: Generator) -> Array:
        if rng.random() < 0.02:
            return _no_head(rng)
        if rng.random() < 0.2:
            volume = _one_series(rng, self.brains)
        else:
            volume = _one_series(rng, self.heads)
            if rng.random() < 0.35:
                volume = _transplanted(_one_series(rng, self.brains), volume)
            if rng.random() < 0.6:
                volume = _with_neck(rng, volume)
        centre = np.argwhere(volume[1, ::4, ::4, ::4] > 0.5).mean(axis=0) * 4
        centre += rng.uniform((-22, -10, -10), (8, 10, 10))
        pose = augment.random_pose(rng, tilt_degrees=13, zoom=0.36)
        image, brain = augment.warped_patch(volume, centre, pose, _PATCH)
        scanned = augment.field_of_view(rng, _PATCH) if rng.random() < 0.15 else True
        return np.stack([inputs.brain_input(_rescanned(rng, image) * scanned)[0], brain * scanned])

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        probability = logits.sigmoid()
        total = (probability.square() + target.square()).sum()
        dice = (2 * (probability * target).sum() + 100) / (total + 100)
        return torch.as_tensor(
            functional.binary_cross_entropy_with_logits(logits, target) + 1 - dice
        )


def _one_series(rng: Generator, volumes: list[Array]) -> Array:
    volume = volumes[rng.integers(len(volumes))]
    return volume[[1 if rng.random() < 0.4 else int(rng.integers(len(volume) - 1)), -1]]


def _transplanted(donor: Array, head: Array) -> Array:
    """Every head is lower grade: put another patient's brain, and its tumour, in the skull."""
    box = bounding_box(head[1] > 0.5)
    source = torch.from_numpy(donor[:, *bounding_box(donor[1] > 0.5)].copy())[None]
    fitted = functional.interpolate(source, head[0][box].shape, mode="trilinear")[0].numpy()
    head[0][box] = np.where((fitted[1] > 0.9) & (head[1][box] > 0.6), fitted[0], head[0][box])
    return head


def _with_neck(rng: Generator, head: Array) -> Array:
    """The heads end at the skull base, but 3D scans go on: continue with the face's tissue."""
    face = np.where(head[1, :12] > 0.3, np.roll(head[0, :12], 18, axis=1), head[0, :12])
    neck = np.pad(face, ((28, 0), (0, 0), (0, 0)), mode="reflect")[:28]
    if rng.random() < 0.5:
        neck = ndimage.uniform_filter(neck, (5, 3, 3)) * np.float32(rng.uniform(0.7, 1.2))
    return np.concatenate([np.stack([neck, np.zeros_like(neck)]), head], axis=1)


def _no_head(rng: Generator) -> Array:
    texture = augment.smooth_field(rng, _PATCH, int(rng.integers(2, 50)))
    image = np.abs(1 + texture * np.float32(rng.uniform(0.02, 1)))
    image *= augment.field_of_view(rng, _PATCH) & augment.field_of_view(rng, _PATCH)
    return np.stack([inputs.brain_input(image)[0], np.zeros_like(image)])


def _rescanned(rng: Generator, image: Array) -> Array:
    if rng.random() < 0.4:
        # Fat suppression and surface coils change the scalp most.
        image = np.minimum(image, 1) + np.maximum(image - 1, 0) * np.float32(rng.uniform(0.1, 2))
    return augment.degraded(rng, image, inputs.BRAIN_SPACING_MM)
