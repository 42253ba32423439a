"""The drawing that belongs to a study, in the space of its reference series."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.core.options import Options
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.discovery import is_dicom_path, read_source
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.io.nifti import SAME_PLACE_MM
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.series_checks import check_voxel_size

_LEAST_SHARE_INSIDE = 0.9  # a mask that lies further outside was drawn on other images
_NOTED_SHARE_INSIDE = 0.995  # rounding at the edge of the scan loses less


def mask_source(aligned: AlignedStudy, options: Options) -> Any:
    """The mask that was given, or else the one in the study's folder."""
    return aligned.study.found_mask if options.uses_folder_mask else options.mask


def drawing_for(aligned: AlignedStudy, options: Options) -> Drawing | None:
    source = mask_source(aligned, options)
    if source is None:
        if options.labels:
            raise InputError("A label scheme was given without a mask.")
        return None
    grids = [(Grid.of(each.image), each.unused_grid) for each in aligned.study.series.values()]
    drawing = read_drawing(with_the_series_transform(source, grids), options.labels)
    check_voxel_size(drawing.grid, drawing.name)
    if options.uses_folder_mask:
        drawing = replace(drawing, notes=("The folder's own mask was used.", *drawing.notes))
    return _in_reference_space(drawing, aligned) if drawing.segments else drawing


def with_the_series_transform(source: Any, grids: Sequence[tuple[Grid, Grid | None]]) -> Any:
    """A mask that a program saved by a series' other NIfTI transform has that series' voxels.

    `grids` has each series' own, and that of its other transform if the two disagree.
    """
    unused = {other: used for used, other in grids if other}
    is_dicom = isinstance(source, str | os.PathLike) and is_dicom_path(Path(source))
    if not unused or is_dicom or not isinstance(source, str | os.PathLike | sitk.Image | Volume):
        return source
    volume = read_source(source, "mask")
    grid = Grid.of(volume.frames[0])
    if any(grid.matches(used, SAME_PLACE_MM) for used, _ in grids):
        return volume
    for other, used in unused.items():
        if used.size == grid.size and grid.matches(other, SAME_PLACE_MM):
            return replace(volume, frames=[used.image(voxels(frame)) for frame in volume.frames])
    return volume


def _in_reference_space(drawing: Drawing, aligned: AlignedStudy) -> Drawing:
    """A mask on the lattice of a series that was moved was drawn on it, and moves with it."""
    series = aligned.study.series
    reference = aligned.study.reference
    placed = [name for name in series if name == reference or name in aligned.motions]
    drawn_on = [name for name in placed if drawing.grid.shares_lattice(Grid.of(series[name].image))]
    if drawn_on and reference not in drawn_on and aligned.motions[drawn_on[0]].converged:
        drawing = replace(drawing, grid=drawing.grid.moved(aligned.motions[drawn_on[0]].matrix))
    share = drawing.share_inside(
        aligned.reference_grid, series[reference].name, at_least=_LEAST_SHARE_INSIDE
    )
    if share < _NOTED_SHARE_INSIDE:
        note = f"The images cover only {share:.0%} of the mask."
        drawing = replace(drawing, warnings=(*drawing.warnings, note))
    return drawing
