"""The regions as a DICOM SEG, on the rows, columns and slices of the images that it refers to."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from GliomaGraderLib.core.geometry import regridded
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import REGION_COLOURS, REGION_TITLES, Origin
from GliomaGraderLib.io.dicom_frames import Frame
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.reporting.dicom_sources import SourceImages, new_series

REGION_TYPES = {
    "whole": codes.SCT.Neoplasm,
    "core": codes.SCT.Neoplasm,
    "solid": codes.SCT.Neoplasm,
    "enhancing": Code("C113842", "NCIt", "Enhancing Lesion"),
}
_ALGORITHM_TYPES = {
    Origin.AUTOMATIC: "AUTOMATIC",
    Origin.DRAWN: "MANUAL",
    Origin.COMPLETED: "SEMIAUTOMATIC",
    Origin.CORRECTED: "SEMIAUTOMATIC",
}


def segmentation_of(case: Case, sources: SourceImages) -> tuple[Any, list[str]]:
    """And the region of each of its segments. One that falls between the slices has none."""
    on_images = {
        name: regridded(mask, case.segmentation.grid, sources.grid)
        for name, mask in case.masks.items()
    }
    masks = {name: mask for name, mask in on_images.items() if mask.any()}
    stand_ins = sources.as_classic_slices()
    segmentation = hd.seg.Segmentation(
        stand_ins,
        np.stack(list(masks.values()), axis=-1),
        "BINARY",
        [_description(n, name, case.segmentation.origin) for n, name in enumerate(masks, 1)],
        content_label="GLIOMA",
        **new_series(9001, "GliomaGrader regions"),
    )
    frames = {
        stand_in.SOPInstanceUID: each.frame
        for stand_in, each in zip(stand_ins, sources.slices, strict=True)
    }
    references = [
        group.DerivationImageSequence[0].SourceImageSequence[0]
        for group in segmentation.PerFrameFunctionalGroupsSequence
    ]
    # The segments of one slice may share their reference, so all are looked up first.
    for item, frame in [(item, frames[item.ReferencedSOPInstanceUID]) for item in references]:
        _refer_to_frame(item, frame)
    evidence = sources.as_evidence()
    segmentation.SourceImageSequence = [_reference(each) for each in evidence]
    segmentation.ReferencedSeriesSequence = _referenced_series(evidence)
    return segmentation, list(masks)


def _description(number: int, name: str, origin: Origin) -> Any:
    algorithm = hd.AlgorithmIdentificationSequence(
        "GliomaGrader", codes.DCM.ArtificialIntelligence, __version__
    )
    return hd.seg.SegmentDescription(
        number,
        REGION_TITLES[name],
        Code("49755003", "SCT", "Morphologically Abnormal Structure"),
        REGION_TYPES[name],
        _ALGORITHM_TYPES[origin],
        None if origin == Origin.DRAWN else algorithm,
        tracking_uid=hd.UID(),
        tracking_id=REGION_TITLES[name],
        anatomic_regions=[codes.SCT.Brain],
        display_color=hd.color.CIELabColor.from_rgb(
            *(round(255 * c) for c in REGION_COLOURS[name])
        ),
    )


def _refer_to_frame(item: pydicom.Dataset, frame: Frame) -> None:
    item.update(_reference(frame.header))
    if frame.is_enhanced:
        item.ReferencedFrameNumber = frame.index + 1
    item.SpatialLocationsPreserved = "NO" if frame.is_mosaic else "YES"


def _reference(image: pydicom.Dataset) -> pydicom.Dataset:
    item = pydicom.Dataset()
    item.ReferencedSOPClassUID = image.SOPClassUID
    item.ReferencedSOPInstanceUID = image.SOPInstanceUID
    return item


def _referenced_series(images: Sequence[pydicom.Dataset]) -> list[pydicom.Dataset]:
    items: dict[str, pydicom.Dataset] = defaultdict(pydicom.Dataset)
    for image in images:
        item = items[image.SeriesInstanceUID]
        item.SeriesInstanceUID = image.SeriesInstanceUID
        item.setdefault("ReferencedInstanceSequence", []).value.append(_reference(image))
    return list(items.values())
