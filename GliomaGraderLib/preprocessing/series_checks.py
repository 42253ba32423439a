"""From a volume as it was read to a `Series` that can be measured."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, labelled_parts, voxels
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES, SERIES_TITLES
from GliomaGraderLib.preprocessing.diffusion import fitted_adc_series
from GliomaGraderLib.preprocessing.study import Series

# A field of view outside these has its voxel size in metres or micrometres.
_NARROWEST_VIEW_MM = 10
_WIDEST_VIEW_MM = 1000
_VOXEL_MM = (0.1, 30)  # no scan of a head is finer or coarser along any axis
_FEWEST_DYNAMIC_FRAMES = 3  # with two, the steepest rise is only the two-point slope


def checked_series(volume: Volume, kind: str, images: Images) -> tuple[Series, list[str]]:
    """And its warnings. A DWI becomes an ADC map."""
    warnings = list(volume.warnings(SERIES_TITLES[kind]))
    if kind == "dwi":
        check_voxel_size(Grid.of(volume.frames[0]), volume.name)
        return fitted_adc_series(volume), warnings
    frames: tuple[sitk.Image, ...] = ()
    times_s: tuple[float, ...] = ()
    if kind == "dynamic":
        times_s = _frame_times_s(volume, images.frame_times)
        frames = tuple(_checked(frame, volume.name, kind, []) for frame in volume.frames)
    series = Series(
        volume.name,
        frames[0] if frames else _checked(volume.single(), volume.name, kind, warnings),
        acquisition=volume.acquisition,
        frames=frames,
        times_s=times_s,
        transform=volume.transform,
        unused_grid=volume.unused_grid,
    )
    return series, warnings


def check_voxel_size(grid: Grid, name: str) -> None:
    if not all(_VOXEL_MM[0] <= step <= _VOXEL_MM[1] for step in grid.spacing_mm):
        steps = " x ".join(f"{step:.3g}" for step in grid.spacing_mm)
        raise InputError(f"{name} states a spacing of {steps} mm: its voxel size is wrong.")


def _checked(image: sitk.Image, name: str, kind: str, warnings: list[str]) -> sitk.Image:
    grid = Grid.of(image)
    values = voxels(image)
    extent_mm = np.multiply(grid.size, grid.spacing_mm)
    if min(grid.size) < 2:
        raise InputError(f"{name} is a single slice, not a volume.")
    if not _NARROWEST_VIEW_MM < extent_mm.max() < _WIDEST_VIEW_MM:
        raise InputError(f"{name} is {extent_mm.max():.3g} mm across: its voxel size is wrong.")
    check_voxel_size(grid, name)
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        finite = np.isfinite(values)
        count = finite.size - np.count_nonzero(finite)
        # Resampling tools write NaN for the background; a map has it where the fit failed.
        if kind != "adc" and (
            labelled_parts(~finite)[1].size > 2 or finite[0, 0, 0] or finite[-1, -1, -1]
        ):
            raise InputError(f"{name} has {count:,} NaN or infinite voxels.")
        warnings.append(f"{count:,} NaN voxels of the {SERIES_TITLES[kind]} were left out.")
        values = np.where(finite, values, 0)
        image = grid.image(values)
    if not (values[len(values) // 2].any() or values.any()):
        raise InputError(f"{name} is blank: every voxel is 0.")
    # The scanner's integers take half the memory.
    stays = values.dtype == np.float32 or (values.itemsize <= 2 and kind in ANATOMICAL_SERIES)
    return image if stays else sitk.Cast(image, sitk.sitkFloat32)


def _frame_times_s(volume: Volume, given_s: Sequence[float] | None) -> tuple[float, ...]:
    count = len(volume.frames)
    if count < _FEWEST_DYNAMIC_FRAMES:
        raise InputError(
            f"{volume.name} has {count} frame(s); a dynamic series needs "
            f"{_FEWEST_DYNAMIC_FRAMES} or more."
        )
    times_s = volume.times_s if given_s is None else tuple(map(float, given_s))
    if times_s is None:
        raise InputError(f"{volume.name} does not state its frame times, so they must be given.")
    if len(times_s) == 1:
        times_s = tuple(times_s[0] * frame for frame in range(count))
    if len(times_s) != count or not (np.diff(times_s) > 0).all():
        raise InputError(f"{volume.name} needs {count} rising frame times, or one time step.")
    return times_s
