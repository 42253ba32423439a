"""Average the training brains, warped to one shape, into the demo's brain.

python -m tools.networks.average_brain DATA WORK
"""

import argparse
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, bounding_box
from GliomaGraderLib.grading.demo import AVERAGE_BRAIN, AVERAGE_WHITE_MATTER
from GliomaGraderLib.networks import inputs
from tools.networks import warping
from tools.networks.atlas import Atlas, load_atlas
from tools.networks.patients import Patient, patients

# These sites scanned their T1 in three dimensions; thick slices would blur the average.
_SHARP_SITES = ("BraTS20_Training_0", "UCSF", "UPENN")
_LEVELS_MM = (9, 6, 6, 3, 3, 1.5)
_TUMOUR_MARGIN_VOXELS = 5
_SHARPENING = 0.8


def in_atlas_shape(patient: Patient, work: Path, atlas: Atlas) -> tuple[Array, Array]:
    """The four series, each over its white matter, and where they show normal brain."""
    pose = warping.posed(patient, work, atlas)
    image = atlas.grid.image
    healed = image(np.where(pose.ignored, atlas.t1, pose.t1))
    bending = warping.deformation(image(atlas.t1), healed, image(pose.ignored), _LEVELS_MM)
    transform = sitk.CompositeTransform([pose.affine, bending])
    tumour = warping.warped(patient.mask() > 0, atlas.grid, transform) > 0
    normal = warping.warped(patient.brain(work), atlas.grid, transform) > 0.9
    normal &= ~ndimage.binary_dilation(tumour, iterations=_TUMOUR_MARGIN_VOXELS)
    warped = {
        name: warping.without_shading(warping.warped(series, atlas.grid, transform), normal)
        for name, series in patient.series().items()
    }
    scaled = inputs.scaled(warped, normal)
    return np.stack([scaled[name].values for name in inputs.NETWORK_SERIES]), normal


def sharpened(values: Array, brain: Array) -> Array:
    blurred = ndimage.gaussian_filter(values * brain, 1.0)
    blurred /= np.maximum(ndimage.gaussian_filter(brain.astype(np.float32), 1.0), 1e-3)
    return np.asarray(values + _SHARPENING * (values - blurred))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    atlas = load_atlas()
    chosen = [p for p in patients(arguments.data) if p.id.startswith(_SHARP_SITES)]
    total = np.zeros((len(inputs.NETWORK_SERIES), *atlas.grid.shape))
    count = np.zeros(atlas.grid.shape)
    for patient in chosen:
        values, normal = in_atlas_shape(patient, arguments.work, atlas)
        total += values * normal
        count += normal
    # No voxel may show just a few patients.
    brain = ndimage.binary_fill_holes(count >= len(chosen) / 4)
    box = bounding_box(brain, margin=4)
    stored = {
        name: (sharpened(mean, brain) * AVERAGE_WHITE_MATTER).round().clip(1, 255) * brain
        for name, mean in zip(inputs.NETWORK_SERIES, total / np.maximum(count, 1), strict=True)
    }
    np.savez_compressed(
        AVERAGE_BRAIN,
        origin_mm=atlas.grid.cropped(box).origin_mm,
        **{name: values[box].astype(np.uint8) for name, values in stored.items()},
    )
    print(f"{len(chosen)} patients, at least {count[brain].min():.0f} in each voxel")


if __name__ == "__main__":
    main()
