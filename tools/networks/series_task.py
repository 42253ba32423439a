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
from tools.networks.examples import BRAIN, load_example
from tools.networks.patients import Patient

_SLAB = (40, 96, 80)


class SeriesTask:
    channels, outputs = 2, len(inputs.SERIES_CLASSES)

    def __init__(self, patients: list[Patient], work: Path) -> None:
        self.examples = [load_example(patient, work) for patient in patients]

    def batch(self, rng: Generator) -> tuple[Array, Array]:
        # T1 against T1c is the hard choice, and the one that decides a grade.
        kinds = [
            "t1",
            "t1c",
            "flair",
            *rng.choice(inputs.SERIES_CLASSES, 2, p=(0.2, 0.2, 0.35, 0, 0.25)),
        ]
        slabs = [self._slab(rng, str(kind)) for kind in kinds]
        return np.stack(slabs), np.array([inputs.SERIES_CLASSES.index(kind) for kind in kinds])

    def _slab(self, rng: Generator, kind: str) -> Array:
        name = str(rng.choice(inputs.NETWORK_SERIES)) if kind == "other" else kind
        having = [example for example in self.examples if name in example.levels]
        volume = having[rng.integers(len(having))].volume
        channel = inputs.NETWORK_SERIES.index(name)
        volume = volume[channel : BRAIN + 1 : BRAIN - channel]
        centre = np.array(volume.shape[1:]) / 2 + rng.uniform(-12, 12, 3)
        if rng.random() < 0.4:
            pose = augment.random_pose(rng, tilt_degrees=12, zoom=0.3)
            image, edge = augment.warped_patch(volume, centre, pose, _SLAB)
        else:
            image, edge = augment.plain_patch(volume, centre, _SLAB)[..., :: rng.choice([-1, 1])]
        brain = edge > rng.uniform(0.25, 0.7)
        if kind == "other":
            image = _without_anatomy(rng, image, brain)
        if rng.random() < 0.8:
            image = augment.degraded(rng, image, inputs.TUMOUR_SPACING_MM)
        return inputs.series_input(inputs.scaled({"any": image}, brain)["any"], brain)

    def loss(self, logits: Tensor, target: Tensor) -> Tensor:
        return functional.cross_entropy(logits, target, label_smoothing=0.01)


def _without_anatomy(rng: Generator, image: Array, brain: Mask) -> Array:
    """The same patient's voxels, no longer arranged as a brain."""
    kind = rng.integers(3)
    if kind == 0:
        shuffled = rng.choice(image[brain], image.shape)
        return np.asarray(ndimage.uniform_filter(shuffled, int(rng.integers(1, 7))))
    smooth = ndimage.uniform_filter(np.where(brain, image, 1), int(rng.integers(11, 21)))
    if kind == 1:
        return np.asarray(smooth)
    edges = np.quantile(smooth[brain][::7], np.sort(rng.random(3) ** 3))
    return np.asarray(rng.uniform(0.2, 2, 4).astype(np.float32)[np.digitize(smooth, edges)])
