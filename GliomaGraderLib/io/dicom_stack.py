"""Which frames of a series belong to its volume, and where they lie."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid
from GliomaGraderLib.io.dicom_frames import Frame

# Frames of these types are no magnitude slices, whatever series they were filed in.
OTHER_TYPES = frozenset({
    "LOCALIZER", "SCREEN SAVE", "PROJECTION IMAGE", "MIP", "P", "PHASE", "R", "REAL", "I",
    "IMAGINARY", "FA", "EADC", "EXP", "SUB", "FIELD_MAP", "B0_MAP",
})  # fmt: skip
_SAME_PLANE_MM = 0.05  # positions are stored as rounded text
_SAME_LAYOUT = 0.005  # in direction cosines and in millimetres of pixel spacing
_LARGEST_MISPLACEMENT_VOXELS = 0.1  # rounding does less; a missing slice far more
_LARGEST_SHIFT_PIXELS = 0.5  # the rounding of a position may be a good part of a small pixel


def main_stack(frames: Sequence[Frame]) -> list[Frame]:
    """Without localisers, phase images and maps that were filed with it."""
    kept = [frame for frame in frames if not frame.types & OTHER_TYPES] or list(frames)
    kept = [frame for frame in kept if "ADC" not in frame.types] or kept
    kept = [frame for frame in kept if frame.is_placed or frame.is_mosaic] or kept
    commonest = max(sorted(counts := Counter(map(_layout, kept))), key=counts.__getitem__)
    alike = {layout for layout in counts if _is_alike(layout, commonest)}
    return [frame for frame in kept if _layout(frame) in alike]


def slice_numbers(positions_mm: Array, normal: Array) -> Array:
    """For each position, the number of its plane along the normal, from 0."""
    distances = positions_mm @ normal
    ordered = np.sort(distances)
    planes = ordered[np.diff(ordered, prepend=-np.inf) > _SAME_PLANE_MM]
    return np.searchsorted(planes, distances, side="right") - 1


def slice_count(frames: Sequence[Frame]) -> int | None:
    """None for mosaics, and for frames that do not say where they lie."""
    if not all(frame.is_placed and not frame.is_mosaic for frame in frames):
        return None
    normal = np.cross(*np.reshape(frames[0].orientation, (2, 3)))
    return int(slice_numbers(np.array([frame.position_mm for frame in frames]), normal).max()) + 1


def plane_grid(frame: Frame) -> Grid:
    along_row, along_column = (v / np.linalg.norm(v) for v in np.reshape(frame.orientation, (2, 3)))
    normal = np.cross(along_row, along_column)
    direction = np.column_stack([along_row, along_column, normal / np.linalg.norm(normal)])
    thickness_mm = abs(frame.number("SpacingBetweenSlices") or frame.number("SliceThickness") or 1)
    return Grid(
        (*frame.shape[::-1], 1),
        (*frame.spacing_mm[::-1], thickness_mm),
        frame.position_mm,
        tuple(direction.ravel().tolist()),
    )


def grid_through(planes: Sequence[Grid], numbers: Sequence[int], name: str) -> Grid:
    """Through the first and the last plane. It is sheared if they are not above each other."""
    first = planes[0]
    steps_mm = first.steps_mm
    if numbers[-1]:
        steps_mm[:, 2] = np.subtract(planes[-1].origin_mm, first.origin_mm) / numbers[-1]
    grid = Grid.of_steps((*first.size[:2], numbers[-1] + 1), steps_mm, first.origin_mm)
    check_planes_on(grid, planes, numbers, name)
    return grid


def check_planes_on(grid: Grid, planes: Sequence[Grid], numbers: Sequence[int], name: str) -> None:
    """Each plane must be the grid's slice of its number."""
    indices = grid.indices_kji([plane.origin_mm for plane in planes])
    if np.abs(indices[:, 0] - numbers).max() > _LARGEST_MISPLACEMENT_VOXELS:
        raise InputError(f"Slices are missing from {name}, or are unevenly spaced.")
    if np.abs(indices[:, 1:]).max() > _LARGEST_SHIFT_PIXELS:
        raise InputError(f"The slices of {name} are shifted against each other.")


def _layout(frame: Frame) -> tuple[float, ...]:
    return (*frame.shape, *frame.spacing_mm, *frame.orientation)


def _is_alike(layout: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return len(layout) == len(other) and np.allclose(layout, other, rtol=0, atol=_SAME_LAYOUT)
