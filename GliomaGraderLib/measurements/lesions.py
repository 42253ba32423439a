"""The separate lesions, each measured as RANO asks: on its enhancement, or else on the FLAIR."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Box, Grid, Mask, labelled_parts
from GliomaGraderLib.core.measurements import Lesion
from GliomaGraderLib.measurements import location, size
from GliomaGraderLib.networks.anatomy import Anatomy
from GliomaGraderLib.segmentation.parts import Segmentation

_MEASURABLE_MM = 10  # both diameters


def lesions_of(segmentation: Segmentation, anatomy: Anatomy | None) -> list[Lesion]:
    """Those of the tumour's main kind come first, and among them the largest."""
    grid = segmentation.grid
    enhancing = segmentation.enhancing
    masses = []
    in_a_mass = np.zeros_like(enhancing)
    for box, part in separate_parts(segmentation.core, grid, counting=enhancing):
        masses.append(_lesion("enhancing", part & enhancing[box], grid.cropped(box), anatomy))
        in_a_mass[box] |= part
    quiet = [
        _lesion("whole", part, grid.cropped(box), anatomy)
        for box, part in separate_parts(segmentation.outline, grid)
        if not (segmentation.has_enhancing_mass and in_a_mass[box][part].any())
    ]
    return masses + quiet if segmentation.has_enhancing_mass else quiet + masses


def separate_parts(
    mask: Mask, grid: Grid, *, counting: Mask | None = None
) -> Iterator[tuple[Box, Mask]]:
    """The one that holds most of `counting` first; then the others that are no specks."""
    parts, counts = labelled_parts(mask)
    if counting is not None:
        counts = np.bincount(parts[counting], minlength=len(counts))
    boxes = ndimage.find_objects(parts)
    for rank, number in enumerate(np.argsort(-counts, kind="stable")):
        if not counts[number] or (
            rank and counts[number] * grid.voxel_ml < size.SMALLEST_LESION_ML
        ):
            return
        box = boxes[number - 1]
        yield box, parts[box] == number


def _lesion(
    measured_on: Literal["enhancing", "whole"], mask: Mask, grid: Grid, anatomy: Anatomy | None
) -> Lesion:
    points_mm = location.sample_mm(mask, grid)
    callipers = size.callipers(mask, grid)
    return {
        "measured_on": measured_on,
        "side": location.side(points_mm, anatomy) if anatomy else None,
        "lobes": location.lobe_shares(points_mm, anatomy) if anatomy else None,
        "volume_ml": round(int(np.count_nonzero(mask)) * grid.voxel_ml, 3),
        "size": size.extents(mask, grid),
        "diameters": callipers.diameters,
        "measurable": (callipers.diameters["perpendicular_mm"] or 0) >= _MEASURABLE_MM,
        "callipers_mm": callipers.ends_mm.round(1).tolist(),
    }
