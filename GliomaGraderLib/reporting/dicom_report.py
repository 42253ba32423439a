"""The measurements as a DICOM structured report, after template TID 1500."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from GliomaGraderLib.core.measurements import Findings, Measurements
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import RESEARCH_USE
from GliomaGraderLib.reporting import wording
from GliomaGraderLib.reporting.dicom_segmentation import REGION_TYPES
from GliomaGraderLib.reporting.dicom_sources import SourceImages, new_series

_SCHEME = "99GLIOMAGRADER"
_UNITLESS = Code("1", "UCUM", "no units")
_MM = Code("mm", "UCUM", "mm")
_ADC = codes.DCM.ApparentDiffusionCoefficient
_ADC_UNIT = Code("um2/s", "UCUM", "um2/s")
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right, "both": codes.SCT.Bilateral}
_LOBES = {
    "frontal": codes.SCT.FrontalLobe,
    "temporal": codes.SCT.TemporalLobe,
    "parietal": codes.SCT.ParietalLobe,
    "occipital": codes.SCT.OccipitalLobe,
    "insula": codes.SCT.Insula,
    "cerebellum": codes.SCT.Cerebellum,
    "brainstem": codes.SCT.BrainStem,
}
_LONGEST_CODE_VALUE = 16
_LONGEST_CODE_MEANING = 64


@dataclass(frozen=True)
class Quantity:
    name: Code
    unit: Code
    of: Callable[[Measurements], float | None]
    derivation: Code | None = None


_OF_EACH_REGION = (
    Quantity(codes.SCT.Volume, Code("ml", "UCUM", "ml"), lambda r: r["volume_ml"]),
    Quantity(codes.SCT.LongAxis, _MM, lambda r: r["diameters"]["longest_mm"]),
    Quantity(codes.SCT.ShortAxis, _MM, lambda r: r["diameters"]["perpendicular_mm"]),
    Quantity(_ADC, _ADC_UNIT, lambda r: r["adc"]["mean"], codes.SCT.Mean),
    Quantity(_ADC, _ADC_UNIT, lambda r: r["adc"]["median"], codes.SCT.Median),
    Quantity(
        _ADC, _ADC_UNIT, lambda r: r["adc"]["p10"], Code("371890005", "SCT", "10th percentile")
    ),
    Quantity(
        Code("RELENH", _SCHEME, "Relative enhancement"),
        _UNITLESS,
        lambda r: r["enhancement"]["relative"],
    ),
    Quantity(
        Code("SLOPE", _SCHEME, "Two-point enhancement slope"),
        Code("/s", "UCUM", "/s"),
        lambda r: r["enhancement"]["slope_per_s"],
    ),
)


def _of_the_case(result: Result) -> list[Any]:
    """The measurements that belong to no one region. They follow the whole tumour's."""
    probabilities = result.grade["probabilities"] if result.grade else {}
    return _of_the_findings(result.findings) + [
        hd.sr.Measurement(
            Code(
                f"P-{label}"[:_LONGEST_CODE_VALUE],
                _SCHEME,
                f"Probability of {wording.class_title(label)}"[:_LONGEST_CODE_MEANING],
            ),
            probability,
            _UNITLESS,
        )
        for label, probability in probabilities.items()
    ]


def _of_the_findings(findings: Findings | None) -> list[Any]:
    if findings is None:
        return []
    spot = findings["adc_hot_spot"]
    size: Mapping[str, Any] = findings["size"] or {}
    values = [
        ("HOTSPOT", "Lowest mean ADC in a small ROI", spot and spot["mean"], _ADC_UNIT),
        (
            "ADCRATIO50",
            "Median ADC over the opposite hemisphere",
            findings["adc_median_ratio"],
            _UNITLESS,
        ),
        (
            "ADCRATIO10",
            "10th percentile ADC over the opposite hemisphere",
            findings["adc_p10_ratio"],
            _UNITLESS,
        ),
        ("MISMATCH", "T2-FLAIR mismatch fraction", findings["mismatch_fraction"], _UNITLESS),
        ("NECROTIC", "Necrotic or cystic fraction", findings["necrotic_share"], _UNITLESS),
        ("EXTENT-AP", "Anteroposterior extent", size.get("anteroposterior_mm"), _MM),
        ("EXTENT-TR", "Transverse extent", size.get("transverse_mm"), _MM),
        ("EXTENT-CC", "Craniocaudal extent", size.get("craniocaudal_mm"), _MM),
    ]
    return [
        hd.sr.Measurement(Code(code, _SCHEME, meaning), value, unit)
        for code, meaning, value, unit in values
        if value is not None
    ]


def _site(result: Result, name: str) -> Any:
    lobe = result.findings and name == "whole" and result.findings["main_lobe"]
    return hd.sr.FindingSite(
        _LOBES.get(lobe or "", codes.SCT.Brain), _SIDES.get(result.regions[name]["side"] or "")
    )


def report_of(
    result: Result, segmentation: Any, names: Sequence[str], sources: SourceImages
) -> Any:
    """`names` are the regions of the segmentation's segments, the whole tumour first."""
    regions = [result.regions[name] for name in names]
    columns = _columns(regions)
    groups = []
    for number, (name, region) in enumerate(zip(names, regions, strict=True), 1):
        measurements, remarks = _row(region, columns)
        if name == "whole":
            measurements += _of_the_case(result)
            remarks.insert(0, _summary(result))
        described = segmentation.get_segment_description(number)
        group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(described.tracking_uid, described.tracking_id),
            referenced_segment=_referenced_segment(segmentation, number),
            finding_type=REGION_TYPES[name],
            finding_sites=[_site(result, name)],
            measurements=measurements,
        )
        if remarks:
            comment = hd.sr.TextContentItem(codes.DCM.Comment, " ".join(remarks), "CONTAINS")
            group[0].ContentSequence.append(comment)
        groups.append(group)
    device = hd.sr.DeviceObserverIdentifyingAttributes(hd.UID(), name="GliomaGrader")
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        Code("24590-2", "LN", "MR Brain"),
        imaging_measurements=groups,
    )
    series = new_series(9002, "GliomaGrader measurements")
    return hd.sr.Comprehensive3DSR([*sources.as_evidence(), segmentation], content[0], **series)


def _columns(regions: Sequence[Measurements]) -> list[Quantity]:
    """Slicer heads its table by the first region, and fills each row from the left.

    So what a region lacks must come last.
    """
    measured = [each for each in _OF_EACH_REGION if each.of(regions[0]) is not None]
    return sorted(measured, key=lambda each: sum(each.of(region) is None for region in regions))


def _row(region: Measurements, columns: Sequence[Quantity]) -> tuple[list[Any], list[str]]:
    """The measurements up to the first gap; and as sentences, those that would leave a column."""
    in_row = list(itertools.takewhile(lambda each: each.of(region) is not None, columns))
    measurements = [
        hd.sr.Measurement(each.name, each.of(region), each.unit, derivation=each.derivation)
        for each in in_row
    ]
    remarks = [
        f"{each.name.meaning}{f' ({each.derivation.meaning})' if each.derivation else ''}: "
        f"{value:g} ({each.unit.meaning})."
        for each in _OF_EACH_REGION
        if each not in in_row and (value := each.of(region)) is not None
    ]
    return measurements, remarks


def _referenced_segment(segmentation: Any, number: int) -> Any:
    return hd.sr.ReferencedSegment(
        segmentation.SOPClassUID,
        segmentation.SOPInstanceUID,
        number,
        source_series=hd.sr.SourceSeriesForSegmentation(
            segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID
        ),
    )


def _summary(result: Result) -> str:
    sentences = [f"{wording.headline(result)}.", *wording.verdict_lines(result), *result.warnings]
    summary = result.findings["summary"] if result.findings else None
    return " ".join(
        [*sentences, *filter(None, [summary]), *wording.basis_lines(result), RESEARCH_USE]
    )
