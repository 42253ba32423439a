"""Real scans, altered to test the networks and the checks."""

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, resample, voxels
from tools.networks.patients import Patient

_STRAY_TUMOUR_ML = 0.2


def mirrored_healthy(patient: Patient) -> dict[str, sitk.Image] | None:
    """The tumour-free hemisphere and its mirror image; None if the tumour is in both."""
    series = patient.series()
    grid = Grid.of(series["t1c"])
    middle = round(float(np.nonzero(voxels(series["t1c"]))[2].mean()))
    tumour = resample(patient.mask(), grid, nearest=True) > 0
    sides = [np.s_[..., :middle], np.s_[..., : middle - 1 : -1]]
    side = min(sides, key=lambda half: tumour[half].sum())
    if tumour[side].sum() * grid.voxel_ml > _STRAY_TUMOUR_ML:
        return None

    def doubled(half: Array) -> sitk.Image:
        return grid.image(np.concatenate([half, half[..., ::-1]], axis=2))

    return {name: doubled(voxels(image)[side]) for name, image in series.items()}


def poor_scans(image: sitk.Image) -> dict[str, sitk.Image]:
    """With sagittal slices of 6 mm, with noise of a tenth of the tissue's signal, and ghosted."""
    grid = Grid.of(image)
    values = voxels(image)
    sigma = 0.1 * np.median(values[values > values.mean()])
    real, imaginary = np.random.default_rng(0).normal(0, sigma, (2, *values.shape))
    return {
        "sagittal": sitk.BinShrink(image, (round(6 / grid.spacing_mm[0]), 1, 1)),
        "noisy": grid.image(np.hypot(values + real, imaginary).astype(np.float32)),
        "ghosted": grid.image(values + 0.15 * np.roll(values, values.shape[1] // 2, axis=1)),
    }
