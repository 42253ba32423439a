"""Voxel grids in patient space (LPS, millimetres), and moving images between them.

Arrays are indexed (k, j, i); sizes, spacings and points are (x, y, z), as in SimpleITK.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray

from GliomaGraderLib.core.errors import InputError

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Box: TypeAlias = tuple[slice, ...]

SAME_POSITION_MM = 1e-3  # headers hold positions in single precision, or as rounded text
_ON_LATTICE_VOXELS = 0.02  # that rounding, carried over 20 voxels
_ROUNDED_AXES_MM = 0.05  # across a head, from direction cosines with four digits
_SLIGHT_SHEAR_MM = 0.5  # across the image; interpolating would blur more than it corrects
_MOST_SHEAR_GROWTH = 4  # in voxels; a shear of 45 degrees about doubles an image
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Grid:
    """Where the voxels of an image are, without their values."""

    size: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    origin_mm: tuple[float, ...]
    direction: tuple[float, ...] = _IDENTITY

    @classmethod
    def of(cls, image: sitk.Image) -> Grid:
        return cls(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())

    @classmethod
    def of_steps(cls, size: tuple[int, ...], steps_mm: Array, origin_mm: ArrayLike) -> Grid:
        """The inverse of `steps_mm`."""
        spacing_mm = np.linalg.norm(steps_mm, axis=0)
        direction = (steps_mm / spacing_mm).ravel()
        parts = (spacing_mm, np.asarray(origin_mm, float), direction)
        return cls(size, *(tuple(part.tolist()) for part in parts))

    @classmethod
    def around(cls, points_mm: Array, spacing_mm: float, *, multiple_of: int = 1) -> Grid:
        """An isotropic grid along the patient's axes, centred on the points and holding them."""
        low, high = points_mm.min(axis=0), points_mm.max(axis=0)
        blocks = np.ceil(((high - low) / spacing_mm + 1) / multiple_of - 1e-6)
        size = blocks.astype(int) * multiple_of
        origin = (low + high) / 2 - (size - 1) * spacing_mm / 2
        return cls(tuple(size.tolist()), (spacing_mm,) * 3, tuple(origin.tolist()))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.steps_mm))) / 1000

    @property
    def steps_mm(self) -> Array:
        """Column n is the displacement of one voxel along image axis n."""
        return np.reshape(self.direction, (3, 3)) * np.asarray(self.spacing_mm)

    def points_mm(self, indices_kji: ArrayLike) -> Array:
        return np.asarray(indices_kji)[..., ::-1] @ self.steps_mm.T + np.asarray(self.origin_mm)

    def indices_kji(self, points_mm: ArrayLike) -> Array:
        offsets = np.asarray(points_mm) - np.asarray(self.origin_mm)
        return (offsets @ np.linalg.inv(self.steps_mm).T)[..., ::-1]

    def corners_mm(self) -> Array:
        """The eight outer corners of the field of view."""
        return self.points_mm(list(itertools.product(*[(-0.5, n - 0.5) for n in self.shape])))

    def corner_centres_mm(self) -> Array:
        """The centres of the eight voxels in the corners."""
        return self.points_mm(list(itertools.product(*[(0, n - 1) for n in self.shape])))

    def holds(self, points_mm: Array) -> Mask:
        indices = self.indices_kji(points_mm)
        return np.asarray(((indices >= -0.5) & (indices < np.array(self.shape) - 0.5)).all(axis=-1))

    def box_around(self, points_mm: Array, margin_mm: float = 0.0, *, clip: bool = True) -> Box:
        """The voxels that hold the points. Unclipped, the box may reach beyond this grid."""
        indices = self.indices_kji(points_mm)
        margin = margin_mm / np.asarray(self.spacing_mm[::-1])
        low = np.floor(indices.min(axis=0) - margin + 1e-6)
        high = np.ceil(indices.max(axis=0) + margin - 1e-6) + 1
        if clip:
            low, high = np.clip(low, 0, self.shape), np.clip(high, 0, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def covering(self, points_mm: Array, margin_mm: float = 0.0) -> Grid:
        """The same lattice, cut or extended to hold the points."""
        return self.cropped(self.box_around(points_mm, margin_mm, clip=False))

    def cropped(self, box: Box) -> Grid:
        origin = self.points_mm([part.start for part in box])
        size = tuple(part.stop - part.start for part in reversed(box))
        return replace(self, size=size, origin_mm=tuple(origin.tolist()))

    def matches(self, other: Grid, within_mm: float = SAME_POSITION_MM) -> bool:
        return self.size == other.size and bool(
            np.abs(self.corners_mm() - other.corners_mm()).max() < within_mm
        )

    def shares_lattice(self, other: Grid) -> bool:
        """Whether the two are parts of one endless grid, whatever the order of their axes."""
        indices = other.indices_kji(self.points_mm([(0, 0, 0), *(20 * np.eye(3))]))
        on_lattice = np.abs(indices - np.round(indices)).max() < _ON_LATTICE_VOXELS
        return bool(on_lattice and np.isclose(self.voxel_ml, other.voxel_ml, rtol=1e-3))

    def moved(self, matrix: Array) -> Grid:
        """This grid after a rigid motion, given as a 4 x 4 matrix."""
        origin = matrix[:3, :3] @ self.origin_mm + matrix[:3, 3]
        direction = matrix[:3, :3] @ np.reshape(self.direction, (3, 3))
        return replace(
            self, origin_mm=tuple(origin.tolist()), direction=tuple(direction.ravel().tolist())
        )

    @property
    def axial_axis(self) -> int:
        """The array axis that runs most nearly from the feet to the head."""
        return 2 - int(np.abs(self.direction[6:]).argmax())

    def image(self, array: Array) -> sitk.Image:
        """A copy of the array, placed on this grid."""
        values = array.view(np.uint8) if array.dtype == bool else array
        image = sitk.GetImageFromArray(values, isVector=array.ndim == 4)
        image.SetSpacing(self.spacing_mm)
        image.SetOrigin(self.origin_mm)
        image.SetDirection(self.direction)
        return image


def voxels(image: sitk.Image) -> Array:
    """A read-only view of the image's values, valid for as long as the image lives."""
    return sitk.GetArrayViewFromImage(image)


def bounding_box(mask: Array, margin: int = 0) -> Box:
    """The smallest box that holds all non-zero voxels, of which there must be one."""
    rows = np.asarray(mask.any(axis=2))
    k = np.flatnonzero(rows.any(axis=1))
    j = np.flatnonzero(rows.any(axis=0))
    i = np.flatnonzero(mask[k[0] : k[-1] + 1, j[0] : j[-1] + 1].any(axis=(0, 1)))
    return tuple(
        slice(max(int(found[0]) - margin, 0), min(int(found[-1]) + 1 + margin, length))
        for found, length in zip((k, j, i), mask.shape, strict=True)
    )


def labelled_parts(mask: Array) -> tuple[Array, Array]:
    """Face-connected parts numbered from 1, and the voxel count of each number (0 for 0)."""
    source = sitk.GetImageFromArray(mask.astype(np.uint8))
    parts = sitk.GetArrayFromImage(sitk.ConnectedComponent(source))
    return parts, np.bincount(parts[parts > 0], minlength=1)


def without_specks(mask: Mask, grid: Grid, smallest_ml: float) -> Mask:
    parts, counts = labelled_parts(mask)
    return np.asarray((counts * grid.voxel_ml >= smallest_ml)[parts])


def upright(image: sitk.Image) -> sitk.Image:
    """The same voxels, flipped and permuted so that the axes run left, posterior, superior."""
    code = sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(image.GetDirection())
    return image if code == "LPS" else sitk.DICOMOrient(image, "LPS")


def straightened(image: sitk.Image, name: str, *, nearest: bool = False) -> sitk.Image:
    """On perpendicular axes. The slices of a sheared stack are shifted within their own planes."""
    grid = Grid.of(image)
    axes, lengths = np.linalg.qr(grid.steps_mm)
    straight = Grid.of_steps(grid.size, axes * np.diag(lengths), grid.origin_mm)
    errors_mm = grid.corners_mm() - straight.corners_mm()
    shear_mm = np.ptp(errors_mm, axis=0).max()
    if shear_mm < _ROUNDED_AXES_MM:
        return image
    if shear_mm < _SLIGHT_SHEAR_MM:
        centred = tuple((straight.origin_mm + errors_mm.mean(axis=0)).tolist())
        return replace(straight, origin_mm=centred).image(voxels(image))
    wider = straight.covering(grid.corner_centres_mm())
    if math.prod(wider.size) > _MOST_SHEAR_GROWTH * math.prod(grid.size):
        raise InputError(f"{name} has axes so far from perpendicular that its header is wrong.")
    return wider.image(resample(image, wider, nearest=nearest))


def oriented_as(image: sitk.Image, grid: Grid) -> sitk.Image:
    """The same voxels, flipped and permuted so that the axes run as the grid's do."""
    code = sitk.DICOMOrientImageFilter.GetOrientationFromDirectionCosines(grid.direction)
    return sitk.DICOMOrient(image, code)


def resample(image: sitk.Image, grid: Grid, *, nearest: bool = False, outside: float = 0) -> Array:
    """The image's values on the grid: interpolated as float32, or `nearest` in their own type."""
    source = Grid.of(image)
    if (box := _as_box_of(grid, source)) is not None:
        return np.array(voxels(image)[box], None if nearest else np.float32)
    if not nearest and np.allclose(grid.direction, source.direction, rtol=0, atol=1e-9):
        return _interpolated_by_axis(voxels(image), source, grid, outside)
    resampled = sitk.Resample(
        image,
        grid.size,
        sitk.Transform(),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        grid.origin_mm,
        grid.spacing_mm,
        grid.direction,
        outside,
        image.GetPixelID() if nearest else sitk.sitkFloat32,
    )
    return sitk.GetArrayFromImage(resampled)


def _interpolated_by_axis(values: Array, source: Grid, target: Grid, outside: float) -> Array:
    """As ITK does it, but between grids with parallel axes in a third of the time."""
    starts = source.indices_kji(target.origin_mm)
    steps = np.divide(target.spacing_mm, source.spacing_mm)[::-1]
    result = np.full(target.shape, outside, np.float32)
    places = []
    box = []
    for start, step, length, own in zip(starts, steps, target.shape, source.shape, strict=True):
        along = (start + step * np.arange(length)).round(9)
        box.append(slice(*along.searchsorted((-0.5, own - 0.5))))
        places.append(along[box[-1]].clip(0, own - 1))
    if not all(map(len, places)):
        return result
    values = values[tuple(slice(int(each[0]), math.ceil(each[-1]) + 1) for each in places)]
    # The axis that shrinks most goes first, and the one that grows most last.
    for axis in np.argsort(-steps, kind="stable"):
        along = places[axis] - int(places[axis][0])
        low = values.take(along.astype(np.intp), axis).astype(np.float32, copy=False)
        values = np.subtract(values.take(np.ceil(along).astype(np.intp), axis), low, dtype="f4")
        values *= (along % 1).astype(np.float32).reshape(-1, *(1,) * (2 - axis))
        values += low
    result[tuple(box)] = values
    return result


def _as_box_of(part: Grid, whole: Grid) -> Box | None:
    """If it is one, its values need only be copied."""
    start = whole.indices_kji(part.origin_mm).round().astype(int)
    box = tuple(slice(int(a), int(a) + n) for a, n in zip(start, part.shape, strict=True))
    is_inside = (start >= 0).all() and (start + part.shape <= whole.shape).all()
    return box if is_inside and part.matches(whole.cropped(box)) else None


def coarsened(image: sitk.Image, spacing_mm: float) -> sitk.Image:
    """Block means no wider than the spacing, so that sampling that coarsely does not alias."""
    factors = [
        max(1, min(int(spacing_mm / step + 0.05), length))
        for step, length in zip(image.GetSpacing(), image.GetSize(), strict=True)
    ]
    if max(factors) == 1:
        return image
    grid = Grid.of(image)
    means = voxels(image)
    # BinShrink would round the means of integers.
    for axis, factor in enumerate(factors[::-1]):
        along = np.moveaxis(means, axis, 0)
        end = len(along) // factor * factor
        total = along[:end:factor].astype(np.float32)
        for offset in range(1, factor):
            total += along[offset:end:factor]
        means = np.moveaxis(total, 0, axis)
    means /= np.float32(math.prod(factors))
    origin_mm = grid.points_mm(np.subtract(factors[::-1], 1) / 2)
    return Grid.of_steps(means.shape[::-1], grid.steps_mm * factors, origin_mm).image(means)


def regridded(values: Array, source: Grid, target: Grid) -> Array:
    """Labels or a mask on another grid."""
    if (box := _as_box_of(source, target)) is not None:
        padded = np.zeros(target.shape, values.dtype)
        padded[box] = values
        return padded
    return resample(source.image(values), target, nearest=True).astype(values.dtype, copy=False)
