"""The drawing that belongs to a study, in the space of its reference series."""

from dataclasses import replace
from typing import Any

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.options import Options
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.preprocessing.alignment import AlignedStudy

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
    drawing = read_drawing(source, options.labels)
    if options.uses_folder_mask:
        drawing = replace(drawing, warnings=("The folder's own mask was used.", *drawing.warnings))
    return _in_reference_space(drawing, aligned) if drawing.segments else drawing


def _in_reference_space(drawing: Drawing, aligned: AlignedStudy) -> Drawing:
    """A mask on the lattice of a series that was moved was drawn on it, and moves with it."""
    series = aligned.study.series
    reference = aligned.study.reference
    drawn_on = [name for name in series if drawing.grid.shares_lattice(Grid.of(series[name].image))]
    if drawn_on and reference not in drawn_on and aligned.motions[drawn_on[0]].converged:
        drawing = replace(drawing, grid=drawing.grid.moved(aligned.motions[drawn_on[0]].matrix))
    share = drawing.share_inside(
        aligned.reference_grid, series[reference].name, at_least=_LEAST_SHARE_INSIDE
    )
    if share < _NOTED_SHARE_INSIDE:
        note = f"The images cover only {share:.0%} of the mask."
        drawing = replace(drawing, warnings=(*drawing.warnings, note))
    return drawing
