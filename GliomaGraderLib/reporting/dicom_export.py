"""DICOM SEG and a TID 1500 report. They belong to the patient's record, identifiers included."""

from pathlib import Path
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import regridded
from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import REGION_TITLES, RESEARCH_USE, Origin
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.reporting import wording

_SCHEME = "99GLIOMAGRADER"
_UNITLESS = Code("1", "UCUM", "no units")
_TYPES = {
    "whole": codes.SCT.Neoplasm,
    "core": codes.SCT.Neoplasm,
    "solid": codes.SCT.Neoplasm,
    "enhancing": Code("C113842", "NCIt", "Enhancing Lesion"),
}
_ALGORITHM_TYPES = {
    Origin.AUTOMATIC: "AUTOMATIC",
    Origin.DRAWN: "MANUAL",
    Origin.COMPLETED: "SEMIAUTOMATIC",
}
# Type 2 attributes, which anonymisers remove although they must be present.
_MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex",
    "AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName",
)  # fmt: skip


def write_dicom(folder: Path, result: Result, aligned: AlignedStudy, case: Case | None) -> None:
    files = aligned.study.series[aligned.study.reference].acquisition.files
    if not files or case is None:
        raise InputError("A DICOM export needs a tumour, and a study that was read from DICOM.")
    sources = [pydicom.dcmread(path, stop_before_pixels=True) for path in files]
    for source in sources:
        for keyword in _MAY_BE_EMPTY:
            source.setdefault(keyword)
    names = [name for name, mask in case.masks.items() if mask.any()]
    try:
        segmentation = _segmentation(sources, case, names)
        report = _report(sources, segmentation, result, names)
    except (ValueError, AttributeError) as error:
        raise InputError(f"The study's DICOM tags do not allow an export: {error}") from error
    for name, dataset in (("segmentation", segmentation), ("measurements", report)):
        dataset.SpecificCharacterSet = "ISO_IR 192"  # UTF-8, for names and degree signs
        dataset.save_as(folder / f"{name}.dcm")


def _new_series(number: int, description: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "series_description": description,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": "GliomaGrader",
        "manufacturer_model_name": "GliomaGrader",
        "software_versions": __version__,
        "device_serial_number": "none",
    }


def _segmentation(sources: list[Any], case: Case, names: list[str]) -> Any:
    whole = case.aligned.reference_grid
    grid = whole.cropped(whole.box_around(case.segmentation.grid.corners_mm()))
    masks = np.stack([regridded(case.masks[n], case.segmentation.grid, grid) for n in names], -1)
    # Full slices, so that each frame lies on a source image.
    full = np.zeros((*whole.shape, len(names)), bool)
    full[whole.box_around(case.segmentation.grid.corners_mm())] = masks
    affine = np.eye(4)
    affine[:3, :3] = whole.steps_mm[:, ::-1]
    affine[:3, 3] = whole.origin_mm
    volume = hd.Volume(
        full,
        affine,
        "PATIENT",
        frame_of_reference_uid=sources[0].FrameOfReferenceUID,
        channels={"SegmentNumber": list(range(1, len(names) + 1))},
    )
    kind = _ALGORITHM_TYPES[case.segmentation.origin]
    algorithm = hd.AlgorithmIdentificationSequence(
        "GliomaGrader", codes.DCM.ArtificialIntelligence, __version__
    )
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            REGION_TITLES[name],
            Code("49755003", "SCT", "Morphologically Abnormal Structure"),
            _TYPES[name],
            kind,
            algorithm,
            tracking_uid=hd.UID(),
            tracking_id=REGION_TITLES[name],
            anatomic_regions=[codes.SCT.Brain],
        )
        for number, name in enumerate(names, 1)
    ]
    series = _new_series(9001, "GliomaGrader regions")
    return hd.seg.Segmentation(sources, volume, "BINARY", descriptions, **series)


def _report(sources: list[Any], segmentation: Any, result: Result, names: list[str]) -> Any:
    groups = []
    for number, name in enumerate(names, 1):
        described = segmentation.get_segment_description(number)
        measurements = _measurements(result.regions[name])
        groups.append(
            hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                hd.sr.TrackingIdentifier(described.tracking_uid, described.tracking_id),
                referenced_segment=hd.sr.ReferencedSegment.from_segmentation(segmentation, number),
                finding_type=_TYPES[name],
                finding_sites=[hd.sr.FindingSite(codes.SCT.Brain)],
                measurements=measurements + (_probabilities(result) if name == "whole" else []),
            )
        )
    device = hd.sr.DeviceObserverIdentifyingAttributes(hd.UID(), name="GliomaGrader")
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        Code("24590-2", "LN", "MR Brain"),
        imaging_measurements=groups,
    )
    summary = " ".join(
        [
            f"{wording.headline(result)}.",
            *wording.verdict_lines(result),
            *result.warnings,
            RESEARCH_USE,
        ]
    )
    groups[0][0].ContentSequence.append(
        hd.sr.TextContentItem(codes.DCM.Comment, summary, "CONTAINS")
    )
    series = _new_series(9002, "GliomaGrader measurements")
    return hd.sr.Comprehensive3DSR([*sources, segmentation], content[0], **series)


def _measurements(region: Measurements) -> list[Any]:
    adc = codes.DCM.ApparentDiffusionCoefficient
    adc_unit = Code("um2/s", "UCUM", "um2/s")
    millimetres = Code("mm", "UCUM", "mm")
    enhancement = region["enhancement"]
    quantities = [
        (codes.SCT.Volume, region["volume_ml"], Code("ml", "UCUM", "ml"), None),
        (codes.SCT.LongAxis, region["diameters"]["longest_mm"], millimetres, None),
        (codes.SCT.ShortAxis, region["diameters"]["perpendicular_mm"], millimetres, None),
        (adc, region["adc"]["mean"], adc_unit, codes.SCT.Mean),
        (adc, region["adc"]["median"], adc_unit, codes.SCT.Median),
        (adc, region["adc"]["p10"], adc_unit, Code("371890005", "SCT", "10th percentile")),
        (Code("RELENH", _SCHEME, "Relative enhancement"), enhancement["relative"], _UNITLESS, None),
        (
            Code("SLOPE", _SCHEME, "Two-point enhancement slope"),
            enhancement["slope_per_s"],
            Code("/s", "UCUM", "/s"),
            None,
        ),
    ]
    return [
        hd.sr.Measurement(name, value, unit, derivation=derivation)
        for name, value, unit, derivation in quantities
        if value is not None
    ]


def _probabilities(result: Result) -> list[Any]:
    probabilities = result.grade["probabilities"] if result.grade else {}
    return [
        hd.sr.Measurement(
            Code(f"P-{label}"[:16], _SCHEME, f"Probability of {wording.class_title(label)}"[:64]),
            p,
            _UNITLESS,
        )
        for label, p in probabilities.items()
    ]
