"""DICOM SEG and SR, as a viewer needs them."""

import logging
import shutil
import subprocess

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from GliomaGraderLib import grade
from GliomaGraderLib.core.geometry import Grid, regridded, voxels
from GliomaGraderLib.core.vocabulary import REGION_COLOURS
from GliomaGraderLib.grading.demo import synthetic_study
from Testing.dicom_writer import TIMING, rewrite, to_enhanced, write_series
from Testing.helpers import changed, moved, rigid

ANONYMISED = {"PatientSex": "0000", "PatientName": "CASE1", "PatientBirthDate": "00000000"}


@pytest.fixture(scope="module")
def study():
    return synthetic_study(spacing_mm=3)


def exported(study, folder, **keywords):
    keywords = {"flair": study["flair"], "mask": study["mask"], "labels": "brats2023"} | keywords
    result = grade(t1c=folder / "t1c", out=folder / "out", dicom=True, **keywords)
    return result, folder / "out/segmentation.dcm", folder / "out/measurements.dcm"


def write_t1c(study, folder, form):
    """Sagittal and tilted. Returns the files."""
    image = moved(sitk.DICOMOrient(study["t1c"], "PIR"), rigid((0, 0, 3), (0, 0, 0)))
    paths = write_series(folder / "t1c", [image], 3, TIMING["t1c"])
    if form == "enhanced":
        return [to_enhanced(paths[::-1], **ANONYMISED)]
    if form == "a UID for each slice":
        rewrite(paths, lambda *_: {"SeriesInstanceUID": pydicom.uid.generate_uid()})
    if form == "sheared":
        rewrite(
            paths,
            lambda d, k: {
                "ImagePositionPatient": [
                    *d.ImagePositionPatient[:2],
                    round(d.ImagePositionPatient[2] + k * 0.2 - 5, 5),
                ]
            },
        )
    rewrite(paths, lambda *_: ANONYMISED)
    return paths


def placement(dataset, frame_number):
    """Position, orientation and pixel spacing, as one list."""
    if frame_number is None:
        return [
            *dataset.ImagePositionPatient,
            *dataset.ImageOrientationPatient,
            *dataset.PixelSpacing,
        ]
    groups = pydicom.Dataset(dataset.SharedFunctionalGroupsSequence[0].copy())
    groups.update(dataset.PerFrameFunctionalGroupsSequence[frame_number - 1])
    return [
        *groups.PlanePositionSequence[0].ImagePositionPatient,
        *groups.PlaneOrientationSequence[0].ImageOrientationPatient,
        *groups.PixelMeasuresSequence[0].PixelSpacing,
    ]


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("form", ["classic", "enhanced", "a UID for each slice", "sheared"])
def test_the_seg_lies_on_its_source_images_and_is_valid(study, tmp_path, needs, form):
    sources = {d.SOPInstanceUID: d for d in map(pydicom.dcmread, write_t1c(study, tmp_path, form))}
    _, seg_path, sr_path = exported(study, tmp_path, no_registration=True)
    seg = pydicom.dcmread(seg_path)
    pictures = seg.pixel_array
    for number, group in enumerate(seg.PerFrameFunctionalGroupsSequence, 1):
        (reference,) = group.DerivationImageSequence[0].SourceImageSequence
        source = sources[reference.ReferencedSOPInstanceUID]
        assert (seg.Rows, seg.Columns) == (source.Rows, source.Columns)
        place = placement(source, reference.get("ReferencedFrameNumber"))
        assert placement(seg, number) == pytest.approx(place, abs=1e-4)
        if group.SegmentIdentificationSequence[0].ReferencedSegmentNumber == 1:
            across, down = np.reshape(place[3:9], (2, 3))
            steps_mm = np.column_stack([3 * across, 3 * down, np.cross(across, down)])
            plane = Grid.of_steps((seg.Columns, seg.Rows, 1), steps_mm, place[:3])
            drawn = regridded(voxels(study["mask"]) > 0, Grid.of(study["mask"]), plane)[0]
            assert np.count_nonzero(pictures[number - 1] != drawn) <= 0.02 * drawn.sum()
    listed = {
        (series.SeriesInstanceUID, each.ReferencedSOPInstanceUID)
        for series in seg.ReferencedSeriesSequence
        for each in series.ReferencedInstanceSequence
    }
    assert listed == {(source.SeriesInstanceUID, uid) for uid, source in sources.items()}
    assert (seg.PatientSex, seg.PatientName) == ("", "CASE1")
    colours = [
        highdicom.color.CIELabColor.from_dicom_value(each.RecommendedDisplayCIELabValue).to_rgb()
        for each in seg.SegmentSequence
    ]
    np.testing.assert_allclose(np.divide(colours, 255), list(REGION_COLOURS.values()), atol=0.01)
    needs(verifier := shutil.which("dciodvfy"), "dicom3tools is not installed")
    for path, kind in ((seg_path, "Segmentation"), (sr_path, "Comprehensive3DSR")):
        said = subprocess.run([verifier, path], capture_output=True, text=True).stderr.splitlines()
        assert kind in said
        assert [line for line in said if line.startswith("Error")] == []


def test_a_region_without_adc_shifts_no_column(study, tmp_path):
    write_series(tmp_path / "t1c", [study["t1c"]], 3, TIMING["t1c"])
    enhancing = voxels(study["mask"]) == 3
    dwi = [changed(image, lambda v: np.where(enhancing, 0, v)) for image in study["dwi"]]
    result, _, path = exported(study, tmp_path, t1=study["t1"], dwi=dwi, b_values=study["b_values"])
    assert result.regions["enhancing"]["adc"]["mean"] is None
    groups = highdicom.sr.srread(path).content.get_volumetric_roi_measurement_groups()
    rows = [[(m.name, m.derivation) for m in group.get_measurements()] for group in groups]
    assert all(row == rows[0][: len(row)] for row in rows)
    values = {m.name.meaning: m.value for m in groups[-1].get_measurements()}
    assert values["Relative enhancement"] == result.regions["enhancing"]["enhancement"]["relative"]
    assert "Apparent Diffusion Coefficient" in [name.meaning for name, _ in rows[0]]


def test_libraries_do_not_quote_the_patients_tags(study, tmp_path, caplog, recwarn):
    write_t1c(study, tmp_path, "classic")
    recwarn.clear()
    caplog.clear()
    with caplog.at_level(logging.DEBUG):
        _, seg_path, _ = exported(study, tmp_path)
    assert seg_path.exists()
    assert [str(each.message) for each in recwarn] + caplog.messages == []


def test_a_study_that_cannot_be_exported_still_gets_its_report(study, tmp_path):
    write_series(tmp_path / "t1c", [study["t1c"]], 3, TIMING["t1c"] | {"StudyInstanceUID": ""})
    result, seg_path, _ = exported(study, tmp_path)
    assert "No DICOM SEG and SR were written: the study has no StudyInstanceUID." in result.warnings
    assert (tmp_path / "out/report.html").exists()
    assert not seg_path.exists()


def test_a_scanners_enhanced_file_can_be_referred_to(archive, tmp_path):
    from GliomaGraderLib.io.discovery import read_source

    folder = archive("siemens_xa30_enhanced") / "dicom/adc"
    grid = Grid.of(read_source(folder, "adc").single())
    cube = np.zeros(grid.shape, np.uint8)
    cube[20:24, 30:36, 25:30] = 1
    grade(adc=folder, mask=grid.image(cube), out=tmp_path, dicom=True)
    seg = highdicom.seg.segread(tmp_path / "segmentation.dcm")
    (uid,) = {uid for _, _, uid in seg.get_source_image_uids()}
    found = seg.get_pixels_by_source_frame(uid, range(21, 25), segment_numbers=[1])
    assert np.array_equal(found[..., 0], cube[20:24])
