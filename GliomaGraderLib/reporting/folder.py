"""Writing the files of one result."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderLib.io import ownership
from GliomaGraderLib.io.masks import as_segmentation_file
from GliomaGraderLib.io.paths import names_file
from GliomaGraderLib.io.result_folder import (
    MEASURED_SEGMENTATION,
    OUTPUTS,
    REFERENCE_IMAGE,
    REPORT,
    RESULT,
    SEGMENTATION,
    THUMBNAIL,
    TISSUES,
    edited_segmentation,
    unrecorded_outputs,
)
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.io.volumes import write_volume
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.reporting.display import Display
from GliomaGraderLib.reporting.maps import maps
from GliomaGraderLib.reporting.pictures import key_pictures, thumbnail
from GliomaGraderLib.reporting.report import report


def write_outputs(
    folder: Path,
    result: Result,
    aligned: AlignedStudy,
    case: Case | None,
    *,
    mask: object = None,
    drawing: Drawing | None = None,
    dicom: bool = False,
) -> Result:
    """All of them or none. Returns the result, with a warning for each file that had to be spared.

    `mask` is the source of `drawing`. `dicom` adds the two files that carry identifiers.
    """
    warnings = []
    segmentation: str | None = SEGMENTATION
    if edited := edited_segmentation(folder):
        segmentation, warning = _beside_edited(case, edit_was_used=names_file(mask, edited))
        warnings += [warning] if warning else []
    if earlier := unrecorded_outputs(folder):
        kept_in = ownership.folder_for_earlier(folder).name
        warnings.append(f"The folder's earlier result was moved to {kept_in}.")
    inputs = [mask, *(series.name for series in aligned.study.series.values())]
    _check_spares(inputs, folder, earlier)
    exported, export_warnings = _dicom_files(result, aligned, case) if dicom else ({}, [])
    result = replace(result, warnings=[*result.warnings, *export_warnings, *warnings])
    display = Display(aligned, case, result, drawing)
    pictures = key_pictures(display)
    with ownership.replacing_ours(folder, outdates=OUTPUTS, moving=earlier) as scratch:
        if segmentation:
            write_volume(_segmentation_file(aligned, case), scratch / segmentation)
        for name, image in maps(aligned, case).items():
            write_volume(image, scratch / f"{name}.nrrd")
        if result.tissues:
            (scratch / TISSUES).write_text(csv_text(result.tissues), encoding="utf-8", newline="")
        for name, content in exported.items():
            (scratch / name).write_bytes(content)
        (scratch / THUMBNAIL).write_bytes(thumbnail(pictures))
        (scratch / REPORT).write_text(report(result, display, pictures), encoding="utf-8")
        (scratch / RESULT).write_text(result.to_json(), encoding="utf-8")
    ownership.record(folder, {REFERENCE_IMAGE: aligned.hashes[aligned.study.reference]})
    return result


def _dicom_files(
    result: Result, aligned: AlignedStudy, case: Case | None
) -> tuple[dict[str, bytes], list[str]]:
    """Or else a warning: a study that cannot be exported still gets its report."""
    if not aligned.study.series[aligned.study.reference].acquisition.files:
        raise InputError("A DICOM export needs a study that was read from DICOM.")
    from GliomaGraderLib.reporting.dicom_export import dicom_files
    from GliomaGraderLib.reporting.dicom_sources import NotExportableError

    try:
        return dicom_files(result, case), []
    except NotExportableError as cause:
        return {}, [f"No DICOM SEG and SR were written: {cause}."]


def _beside_edited(case: Case | None, *, edit_was_used: bool) -> tuple[str | None, str | None]:
    """The name for the regions as measured, unless they are those of the edit, and a warning."""
    where = f"The regions as measured are in {MEASURED_SEGMENTATION}."
    if not edit_was_used:
        return MEASURED_SEGMENTATION, f"Your edited {SEGMENTATION} was kept, but not used. {where}"
    if case and case.segmentation.origin in (Origin.COMPLETED, Origin.CORRECTED):
        return MEASURED_SEGMENTATION, where
    return None, None


def _segmentation_file(aligned: AlignedStudy, case: Case | None) -> sitk.Image:
    grid = aligned.reference_grid
    labels = np.zeros(grid.shape, np.uint8)
    tags: dict[str, str] = {}
    if case:
        box = grid.box_around(case.segmentation.grid.corners_mm())
        written = case.segmentation.on(grid.cropped(box))
        labels[box] = written.labels
        tags = written.tags()
    return as_segmentation_file(grid.image(labels), tags)


def _check_spares(inputs: Iterable[object], folder: Path, earlier: list[str]) -> None:
    """An earlier output that is now an input would be replaced like any other."""
    for source in inputs:
        for name in OUTPUTS:
            path = folder / name
            if names_file(source, path) and (name in earlier or ownership.is_ours(path)):
                raise InputError(
                    f"Writing to {folder} would replace the input {source}: choose another folder."
                )
