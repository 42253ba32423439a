"""Matching a patient's brain to the atlas: first affine, then by demons."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, coarsened, voxels
from tools.networks.atlas import Atlas
from tools.networks.patients import Patient

_SHADING_VOXELS = 16
_ITERATIONS = 15


@dataclass(frozen=True, eq=False)
class Posed:
    """A patient on the atlas' grid."""

    affine: sitk.Transform  # from the atlas to the patient
    t1: Array  # without shading, and with the atlas' histogram
    ignored: Mask  # tumour, or not scanned


def posed(patient: Patient, work: Path, atlas: Atlas) -> Posed:
    series = patient.series()
    brain = sitk.Cast(patient.brain(work), sitk.sitkFloat32)
    t1 = series.get("t1", series["t1c"])
    affine = _affine(atlas, brain)
    inside = warped(brain, atlas.grid, affine, outside=np.nan)
    tumour = warped(patient.mask() > 0, atlas.grid, affine) > 0.5
    ignored = ndimage.binary_dilation(tumour) | np.isnan(inside)
    normal = (inside > 0.5) & ~ignored
    even = without_shading(warped(t1, atlas.grid, affine), normal)
    levels = np.linspace(0, 1, 41)
    matched = np.interp(
        even, np.quantile(even[normal], levels), np.quantile(atlas.t1[atlas.brain], levels)
    )
    return Posed(affine, (matched * (inside > 0.5)).astype(np.float32), ignored)


def without_shading(values: Array, normal: Mask) -> Array:
    """Over the local mean of normal tissue."""
    bright = normal & (values > np.percentile(values[normal], 25))
    total = ndimage.gaussian_filter(values * bright, _SHADING_VOXELS, truncate=2.5)
    weight = ndimage.gaussian_filter(bright.astype(np.float32), _SHADING_VOXELS, truncate=2.5)
    return np.asarray(values * weight / np.maximum(total, 1e-6))


def warped(image: sitk.Image, grid: Grid, transform: sitk.Transform, outside: float = 0) -> Array:
    target = grid.image(np.zeros(grid.shape, np.uint8))
    result = sitk.Resample(image, target, transform, sitk.sitkLinear, outside, sitk.sitkFloat32)
    return sitk.GetArrayFromImage(result)


def deformation(
    fixed: sitk.Image, moving: sitk.Image, ignored: sitk.Image, spacings_mm: tuple[float, ...]
) -> sitk.Transform:
    """From `fixed` to `moving`. What is `ignored` of the fixed image follows its surroundings."""
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(_ITERATIONS)
    demons.SetStandardDeviations(1.0)
    transform = sitk.Transform()
    for spacing_mm in spacings_mm:
        target, source = coarsened(fixed, spacing_mm), coarsened(moving, spacing_mm)
        grid = Grid.of(target)
        unknown = warped(ignored, grid, sitk.Transform()) > 0.3
        filled = np.where(unknown, warped(source, grid, transform), voxels(target))
        field = sitk.TransformToDisplacementField(
            transform, sitk.sitkVectorFloat64, grid.size, grid.origin_mm, grid.spacing_mm
        )
        transform = sitk.DisplacementFieldTransform(
            demons.Execute(grid.image(filled), source, field)
        )
    return transform


def _affine(atlas: Atlas, brain: sitk.Image) -> sitk.Transform:
    """By the brains' outlines, which a tumour changes little."""
    fixed = sitk.SmoothingRecursiveGaussian(atlas.grid.image(atlas.brain.astype(np.float32)), 4)
    moving = sitk.SmoothingRecursiveGaussian(brain, 4)
    transform = sitk.CenteredTransformInitializer(fixed, moving, sitk.AffineTransform(3))
    size_ratio = voxels(brain).sum() * Grid.of(brain).voxel_ml / atlas.brain.sum()
    affine = sitk.AffineTransform(transform)
    affine.Scale(float(size_ratio / atlas.grid.voxel_ml) ** (1 / 3))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMeanSquares()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.02, 200, 0.7, 1e-9)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(affine)
    method.Execute(coarsened(fixed, 6), coarsened(moving, 3))
    return affine
