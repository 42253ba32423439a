"""Label the brain in each head with deepbet (MIT), the teacher of our brain network."""

import argparse
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, resample
from tools.networks.patients import patients


def teacher_probability(teacher: torch.nn.Module, head: Array) -> Array:
    """deepbet's first stage takes a RAS cube, indexed (x, y, z), with ImageNet's statistics."""
    low, high = np.percentile(head, [0.5, 99.5])
    scaled = np.clip((head - low) / (high - low), 0, 1)
    scaled = 0.226 * (scaled - scaled.mean()) / scaled.std() + 0.449
    ras = torch.tensor(scaled.T[::-1, ::-1].copy(), dtype=torch.float32)
    with torch.no_grad():
        return np.asarray(teacher(ras[None, None])[0, 1].numpy()[::-1, ::-1].T)


def label_head(teacher: torch.nn.Module, folder: Path) -> sitk.Image:
    t1c = sitk.ReadImage(folder / "t1c.nii.gz")
    grid = Grid.of(t1c)
    corners = grid.corners_mm()
    extent_mm = np.maximum(np.ptp(corners, axis=0), 200)
    spacing_mm = extent_mm / 128
    origin_mm = corners.mean(axis=0) - 63.5 * spacing_mm
    cube = Grid((128,) * 3, tuple(spacing_mm), tuple(origin_mm))
    probability = teacher_probability(teacher, resample(t1c, cube))
    brain = resample(cube.image(probability), grid) > 0.5
    brain |= resample(sitk.ReadImage(folder / "seg.nii.gz"), grid) > 0.5
    parts, _ = ndimage.label(brain)
    largest = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    return grid.image(np.stack([ndimage.binary_fill_holes(plane) for plane in largest]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    weights = distribution("deepbet").locate_file("data/models/bbox_model.pt")
    teacher = torch.jit.load(str(weights)).eval()
    labels = arguments.work / "brain_labels"
    labels.mkdir(parents=True, exist_ok=True)
    for patient in patients(arguments.data):
        if patient.has_skull and not (target := labels / f"{patient.id}.nii.gz").exists():
            sitk.WriteImage(label_head(teacher, patient.folder), target)


if __name__ == "__main__":
    main()
