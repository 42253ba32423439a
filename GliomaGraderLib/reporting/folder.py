"""The files of one result."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import OUTPUT_IMAGES
from GliomaGraderLib.io.masks import as_segmentation_file
from GliomaGraderLib.io.paths import staged
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.io.volumes import write_volume
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.reporting.maps import maps
from GliomaGraderLib.reporting.pictures import thumbnail
from GliomaGraderLib.reporting.report import report

RESULT = "result.json"
REPORT = "report.html"
THUMBNAIL = "thumbnail.jpg"
SEGMENTATION = "segmentation.seg.nrrd"
_OUTPUTS = (*OUTPUT_IMAGES, "tissues.csv", "measurements.dcm")


def write_outputs(
    folder: Path, result: Result, aligned: AlignedStudy, case: Case | None, *, dicom: bool = False
) -> None:
    """All of them or none. `dicom` adds the two files that carry the patient's identifiers."""
    grid = aligned.reference_grid
    labels = np.zeros(grid.shape, np.uint8)
    tags: dict[str, str] = {}
    if case:
        box = grid.box_around(case.segmentation.grid.corners_mm())
        written = case.segmentation.on(grid.cropped(box))
        labels[box] = written.labels
        tags = written.tags()
    # Only beside an earlier result are files of these names known to be ours.
    stale = _OUTPUTS if (folder / RESULT).exists() else ()
    with staged(folder, outdates=stale) as scratch:
        write_volume(as_segmentation_file(grid.image(labels), tags), scratch / SEGMENTATION)
        for name, image in maps(aligned, case).items():
            write_volume(image, scratch / f"{name}.nrrd")
        if result.tissues:
            (scratch / "tissues.csv").write_text(
                csv_text(result.tissues), encoding="utf-8", newline=""
            )
        if dicom:
            from GliomaGraderLib.reporting.dicom_export import write_dicom

            write_dicom(scratch, result, aligned, case)
        (scratch / THUMBNAIL).write_bytes(thumbnail(aligned, case))
        (scratch / REPORT).write_text(report(result, aligned, case), encoding="utf-8")
        (scratch / RESULT).write_text(result.to_json(), encoding="utf-8")


def check_spares_inputs(folder: Path, sources: Iterable[object]) -> None:
    outputs = {(folder / name).resolve() for name in _OUTPUTS}
    for source in sources:
        if isinstance(source, str | Path) and Path(source).resolve() in outputs:
            raise InputError(
                f"Writing to {folder} would replace the input {source}: choose another folder."
            )
