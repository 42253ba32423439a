"""Reading DICOM Segmentation objects."""

import highdicom
import numpy as np

from GliomaGraderLib.core.drawing import StoredSegment
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.io.dicom_index import DicomSeries
from GliomaGraderLib.io.volumes import check_size


def read_dicom_seg(series: DicomSeries) -> tuple[str, Grid, list[StoredSegment]]:
    frames = int(series.tag("NumberOfFrames", 1))
    check_size(series.name, (series.tag("Columns"), series.tag("Rows"), frames))
    try:
        (path,) = series.files
        segmentation = highdicom.seg.segread(path)
        volume = segmentation.get_volume()
    except (ValueError, RuntimeError, AttributeError, KeyError) as error:
        raise InputError(f"{series.name} is not one readable DICOM segmentation.") from error
    steps_mm = volume.affine[:3, 2::-1]
    spacing_mm = np.linalg.norm(steps_mm, axis=0)
    grid = Grid(
        volume.spatial_shape[::-1],
        tuple(spacing_mm.tolist()),
        tuple(volume.affine[:3, 3].tolist()),
        tuple((steps_mm / spacing_mm).ravel().tolist()),
    )
    segments = [
        StoredSegment(
            segmentation.get_segment_description(number).segment_label,
            int(number),
            volume.array[..., channel] >= 0.5,
            {},
        )
        for channel, number in enumerate(segmentation.segment_numbers)
    ]
    return series.name, grid, segments
