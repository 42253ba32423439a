"""DICOM SEG and SR. They belong to the patient's record, identifiers included."""

import io

import pydicom

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.io.dicom_files import quietly
from GliomaGraderLib.io.result_folder import DICOM_SEG, DICOM_SR
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.reporting.dicom_report import report_of
from GliomaGraderLib.reporting.dicom_segmentation import segmentation_of
from GliomaGraderLib.reporting.dicom_sources import NotExportableError, SourceImages


@quietly()
def dicom_files(result: Result, case: Case | None) -> dict[str, bytes]:
    """The content of each file, by its name. Raises `NotExportableError`."""
    if case is None:
        raise NotExportableError("there is no tumour to outline")
    try:
        sources = SourceImages.of(case.aligned)
        segmentation, names = segmentation_of(case, sources)
        report = report_of(result, segmentation, names, sources)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        # Their own messages quote the tags.
        raise NotExportableError(
            "the study's files have changed, or their tags are invalid"
        ) from error
    return {DICOM_SEG: _encoded(segmentation), DICOM_SR: _encoded(report)}


def _encoded(dataset: pydicom.Dataset) -> bytes:
    dataset.SpecificCharacterSet = "ISO_IR 192"  # UTF-8, for names and degree signs
    dataset.save_as(stream := io.BytesIO())
    return stream.getvalue()
