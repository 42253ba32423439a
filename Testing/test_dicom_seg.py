"""DICOM SEG as a mask: our own, and the kinds that other tools write."""

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian, JPEGLSLossless, RLELossless

from GliomaGraderLib import InputError, grade
from GliomaGraderLib.core.geometry import Grid, regridded
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.reporting.dicom_sources import new_series
from Testing.dicom_writer import TIMING, write_series
from Testing.test_dicom_export import exported, write_t1c

GRID = Grid((13, 11, 9), (1.0, 2.0, 3.0), (5.0, -7.0, 11.0), (0, 0, -1, 1, 0, 0, 0, -1, 0))
LABELS = np.zeros(GRID.shape, np.uint8)
LABELS[1:3, 2:8, 1:6] = 1
LABELS[6, 3:5, 4:11] = 2  # beyond empty slices, which the file leaves out
NAMES = ["Oedema", "Enhancing tumour"]


def write_seg(folder, kind, syntax=ExplicitVRLittleEndian):
    paths = write_series(folder / "t1c", [GRID.image(LABELS.astype("i2"))], 3, TIMING["t1c"])
    sources = [pydicom.dcmread(path) for path in paths]
    for source in sources:
        for keyword in (
            "PatientBirthDate",
            "PatientSex",
            "AccessionNumber",
            "StudyID",
            "StudyTime",
        ):
            source.setdefault(keyword, "")
    pixels = np.stack([source.pixel_array for source in sources]).astype(np.uint8)
    if kind == "FRACTIONAL":
        pixels = np.stack([np.where(pixels == n, 0.6, 0.4 * (pixels > 0)) for n in (1, 2)], axis=-1)
    code = pydicom.sr.codes.SCT.Neoplasm
    segments = [
        hd.seg.SegmentDescription(number, name, code, code, "MANUAL")
        for number, name in enumerate(NAMES, 1)
    ]
    series = new_series(7, "outlines")
    seg = hd.seg.Segmentation(sources, pixels, kind, segments, transfer_syntax_uid=syntax, **series)
    seg.save_as(path := folder / "seg.dcm")
    return path


@pytest.mark.parametrize("states_spacing", [True, False])
@pytest.mark.parametrize(
    ("kind", "syntax"),
    [
        ("BINARY", ExplicitVRLittleEndian),
        ("BINARY", ImplicitVRLittleEndian),
        ("FRACTIONAL", ExplicitVRLittleEndian),
        ("FRACTIONAL", JPEGLSLossless),
        ("LABELMAP", ExplicitVRLittleEndian),
        ("LABELMAP", RLELossless),
    ],
)
def test_each_segment_returns_to_its_voxels(tmp_path, kind, syntax, states_spacing):
    seg = pydicom.dcmread(path := write_seg(tmp_path, kind, syntax))
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices = 3 if states_spacing else None
    seg.save_as(path)
    drawing = read_drawing(path)
    assert [segment.name for segment in drawing.segments] == NAMES
    for label, segment in enumerate(drawing.segments, 1):
        np.testing.assert_array_equal(regridded(segment.mask, drawing.grid, GRID), label == LABELS)


def test_a_frame_off_the_others_steps_is_refused(tmp_path):
    seg = pydicom.dcmread(path := write_seg(tmp_path, "BINARY"))
    position = seg.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0]
    position.ImagePositionPatient[0] += 1.2
    seg.save_as(path)
    with pytest.raises(InputError, match="unevenly spaced"):
        read_drawing(path)


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("form", ["classic", "enhanced", "sheared"])
def test_our_own_export_is_read_back(tmp_path, form):
    write_t1c(study := synthetic_study(spacing_mm=3), tmp_path, form)
    first, path, _ = exported(study, tmp_path, no_registration=True)
    again = grade(t1c=tmp_path / "t1c", flair=study["flair"], mask=path, no_registration=True)
    for name, region in first.regions.items():
        assert again.regions[name]["volume_ml"] == pytest.approx(region["volume_ml"], rel=0.03)


def test_a_single_slice_is_as_thick_as_the_step_between_slices(tmp_path):
    seg = pydicom.dcmread(path := write_seg(tmp_path, "LABELMAP"))
    seg.PixelData = seg.pixel_array[0].tobytes() + b"\0"
    seg.PerFrameFunctionalGroupsSequence = seg.PerFrameFunctionalGroupsSequence[:1]
    seg.NumberOfFrames = 1
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SliceThickness, measures.SpacingBetweenSlices = 2, 3
    seg.save_as(path)
    assert read_drawing(path).grid.voxel_ml == pytest.approx(GRID.voxel_ml)
