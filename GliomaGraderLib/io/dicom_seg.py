"""Reading DICOM Segmentation objects."""

from collections.abc import Sequence

import numpy as np
import pydicom

from GliomaGraderLib.core.drawing import StoredSegment
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, straightened, voxels
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.io.dicom_files import quietly
from GliomaGraderLib.io.dicom_frames import Frame
from GliomaGraderLib.io.dicom_index import DicomSeries
from GliomaGraderLib.io.dicom_slices import Slice, read_slices
from GliomaGraderLib.io.dicom_stack import grid_through, slice_numbers
from GliomaGraderLib.io.label_schemes import role_from_segment_name
from GliomaGraderLib.io.volumes import check_size


@quietly()
def segment_names(series: DicomSeries) -> list[str]:
    """A label that says nothing, such as "Segment 1", is followed by the segment's coded type."""
    names = []
    for segment in _descriptions(series):
        label = str(segment.get("SegmentLabel", ""))
        coded = segment.get("SegmentedPropertyTypeCodeSequence") or [{}]
        meaning = str(coded[0].get("CodeMeaning", ""))
        only_coded = not role_from_segment_name(label) and role_from_segment_name(meaning)
        names.append(f"{label} ({meaning})" if only_coded == Role.OTHER else label)
    return names


@quietly()
def read_dicom_seg(series: DicomSeries) -> tuple[str, Grid, list[StoredSegment]]:
    check_size(series.name, (*series.stack[0].shape[::-1], len(series.frames)))
    numbers = [each.get("SegmentNumber") for each in _descriptions(series)]
    is_whole = len(series.stack) == series.tag("NumberOfFrames", 1) == len(series.frames)
    if not (is_whole and numbers) or None in numbers or not all(map(_has_segment, series.stack)):
        raise InputError(f"{series.name} is not one readable DICOM segmentation.")
    grid, placed = _placed(read_slices(series, series.stack), series.name)
    check_size(series.name, grid.size, len(numbers))
    masks = {number: np.zeros(grid.shape, np.uint8) for number in numbers}
    for plane_number, plane in placed:
        for number, inside in _segments_in(plane, numbers).items():
            masks[number][plane_number] |= inside
    segments = []
    for number, name in zip(numbers, segment_names(series), strict=True):
        image = straightened(grid.image(masks[number]), series.name, nearest=True)
        segments.append(StoredSegment(name, int(number), voxels(image) > 0, {}))
    return series.name, Grid.of(image), segments


def _descriptions(series: DicomSeries) -> list[pydicom.Dataset]:
    """Without the background, which a label map describes too."""
    background = series.tag("PixelPaddingValue", 0) if _is_label_map(series.stack[0]) else -1
    described = series.tag("SegmentSequence", ())
    return [each for each in described if each.get("SegmentNumber") != background]


def _placed(slices: Sequence[Slice], name: str) -> tuple[Grid, list[tuple[int, Slice]]]:
    """The grid, and each slice's number in it. A segmentation leaves its empty slices out."""
    normal = slices[0].normal
    ordered = sorted(slices, key=lambda each: normal @ each.grid.origin_mm)
    positions_mm = np.array([each.grid.origin_mm for each in ordered])
    heights_mm = (positions_mm - positions_mm[0]) @ normal
    gaps_mm = np.diff(heights_mm)[np.diff(slice_numbers(positions_mm, normal)) > 0]
    stated_mm = abs(ordered[0].frame.number("SpacingBetweenSlices") or 0)
    step_mm = stated_mm or min(gaps_mm, default=1)
    numbers = np.rint(heights_mm / step_mm).astype(int).tolist()
    grid = grid_through([each.grid for each in ordered], numbers, name)
    return grid, list(zip(numbers, ordered, strict=True))


def _is_label_map(frame: Frame) -> bool:
    return bool(frame.value("SegmentationType") == "LABELMAP")


def _has_segment(frame: Frame) -> bool:
    return _is_label_map(frame) or frame.number("ReferencedSegmentNumber") is not None


def _segments_in(plane: Slice, numbers: Sequence[int]) -> dict[int, Array]:
    frame = plane.frame
    if _is_label_map(frame):
        return {number: plane.values == number for number in numbers}
    own = frame.number("ReferencedSegmentNumber")
    inside = plane.values >= (frame.number("MaximumFractionalValue") or 1) / 2
    return {number: inside for number in numbers if number == own}
