"""Reading DICOM Segmentation objects."""

import highdicom

from GliomaGraderLib.core.drawing import StoredSegment
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.io.dicom_files import quietly
from GliomaGraderLib.io.dicom_index import DicomSeries
from GliomaGraderLib.io.label_schemes import role_from_segment_name
from GliomaGraderLib.io.volumes import check_size


@quietly()
def segment_names(series: DicomSeries) -> list[str]:
    """A label that says nothing, such as "Segment 1", is followed by the segment's coded type."""
    names = []
    for segment in series.tag("SegmentSequence", ()):
        label = str(segment.get("SegmentLabel", ""))
        coded = segment.get("SegmentedPropertyTypeCodeSequence") or [{}]
        meaning = str(coded[0].get("CodeMeaning", ""))
        only_coded = not role_from_segment_name(label) and role_from_segment_name(meaning)
        names.append(f"{label} ({meaning})" if only_coded == Role.OTHER else label)
    return names


@quietly()
def read_dicom_seg(series: DicomSeries) -> tuple[str, Grid, list[StoredSegment]]:
    frames = int(series.tag("NumberOfFrames", 1))
    check_size(series.name, (series.tag("Columns"), series.tag("Rows"), frames))
    try:
        (path,) = series.files
        segmentation = highdicom.seg.segread(path)
        volume = segmentation.get_volume()
    except (ValueError, RuntimeError, AttributeError, KeyError) as error:
        raise InputError(f"{series.name} is not one readable DICOM segmentation.") from error
    grid = Grid.of_steps(volume.spatial_shape[::-1], volume.affine[:3, 2::-1], volume.affine[:3, 3])
    numbers = [segment.SegmentNumber for segment in series.tag("SegmentSequence")]
    names = dict(zip(numbers, segment_names(series), strict=True))
    segments = [
        StoredSegment(
            names[number],
            int(number),
            volume.array[..., channel] >= 0.5,
            {},
        )
        for channel, number in enumerate(segmentation.segment_numbers)
    ]
    return series.name, grid, segments
