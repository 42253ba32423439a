"""Training slabs and the loss of the network that says which series an image is."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.networks import inputs
from tools.networks import augment
from tools.networks.patients import Patient
from tools.networks.tumour_task import BRAIN, prepare

SLAB = (32, 80, 80)


class SeriesTask:
    channels = 2
    outputs = len(inputs.SERIES_CLASSES)

    def __init__(self, training: list[Patient], work: Path) -> None:
        self.examples = [prepare(patient, work) for patient in training]

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        slabs = [self._slab(rng, name) for name in inputs.SERIES_CLASSES]
        return np.stack(slabs), np.arange(len(slabs))

    def _slab(self, rng: Generator, kind: str) -> Array:
        name = str(rng.choice(inputs.NETWORK_SERIES)) if kind == "other" else kind
        having = [example for example in self.examples if name in example.series]
        volume = having[rng.integers(len(having))].volume[
            [inputs.NETWORK_SERIES.index(name), BRAIN]
        ]
        centre = np.array(volume.shape[1:]) / 2 + rng.uniform(-14, 14, 3)
        if rng.random() < 0.5:
            pose = augment.random_pose(rng, tilt_degrees=12, zoom=0.3)
            image, edge = augment.warped_patch(volume, centre, pose, SLAB)
        else:
            image, edge = augment.plain_patch(volume, centre, SLAB)
        brain = edge > rng.uniform(0.35, 0.7)
        if kind == "other":
            image = _without_anatomy(rng, image, brain)
        if rng.random() < 0.4:
            image = augment.thick_slices(
                rng, image, int(rng.choice([0, 0, 0, 1, 2])), rng.uniform(2, 4)
            )
        image = image + augment.smooth_field(rng, SLAB) * np.float32(rng.uniform(0, 0.1)) * (
            image + 4
        )
        image += rng.standard_normal(SLAB, np.float32) * np.float32(rng.uniform(0, 0.5) ** 2)
        return inputs.series_input(inputs.standardised(image, brain), brain)

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        return functional.cross_entropy(logits, target, label_smoothing=0.01)


def _without_anatomy(rng: Generator, image: Array, brain: Mask) -> Array:
    """The same patient's voxels, no longer arranged as a brain."""
    manner = rng.integers(3)
    if manner == 0:
        shuffled = rng.choice(image[brain], image.shape)
        return np.asarray(ndimage.gaussian_filter(shuffled, rng.uniform(0, 3)))
    smooth = ndimage.uniform_filter(np.where(brain, image, 0), int(rng.integers(9, 21)))
    if manner == 1:
        return np.asarray(smooth)
    edges = np.quantile(smooth[brain], np.sort(rng.random(3) ** 3))
    return np.asarray(rng.normal(0, 3, 4).astype(np.float32)[np.digitize(smooth, edges)])
