import shutil

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from GliomaGraderLib import InputError, adc_map, grade
from GliomaGraderLib.cli import main
from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.io.discovery import read_source
from Testing.dicom_writer import IDENTIFIERS, TIMING, rewrite, write_export, write_series
from Testing.helpers import changed, volumes


@pytest.mark.parametrize(
    ("name", "shape", "median"),
    [
        ("siemens_xa30_enhanced", (72, 72, 39, 21), 702),
        ("philips_classic_isotropic", (80, 80, 40, 16), 701),
        ("uih_grid", (64, 64, 20, 17), 858),
        ("philips_multi_b", (384, 384, 3, 4), None),
        ("ge_classic", (256, 256, 2, 7), None),
    ],
)
def test_each_vendor_gives_its_b_values_and_adc(archive, name, shape, median):
    volume = read_source(archive(name) / "dicom", "dwi")
    assert (*volume.frames[0].GetSize(), len(volume.frames)) == shape
    assert volume.b_values == pytest.approx(
        np.loadtxt(next(archive(name).glob("reference/*.bval"))), abs=0.01
    )
    adc = adc_map(volume)
    signals = np.stack([voxels(frame) for frame in volume.frames])
    head = (signals > 0).all(axis=0) & (signals[0] > np.percentile(signals[0], 99) / 4)
    assert median is None or np.median(voxels(adc)[head]) == pytest.approx(median, abs=1.5)


def test_ge_files_give_the_adc_that_is_put_into_them(archive, tmp_path):
    """The sample's own pixels are the same in every volume."""

    def decayed(dataset, _):
        signal = round(4000 * np.exp(-dataset.get("DiffusionBValue", 0) * 850e-6))
        return {"PixelData": np.full_like(dataset.pixel_array, signal).tobytes()}

    folder = shutil.copytree(archive("ge_classic") / "dicom", tmp_path / "dwi")
    rewrite(folder.iterdir(), decayed)
    np.testing.assert_allclose(sitk.GetArrayFromImage(adc_map(folder)), 850, atol=0.5)


def test_the_adc_of_several_b_values_is_that_of_a_plain_fit_to_the_files(archive):
    folder = archive("philips_multi_b") / "dicom"
    files = [pydicom.dcmread(path) for path in folder.iterdir()]
    adc = adc_map(folder)
    for k in range(adc.GetDepth()):
        corner_mm = adc.TransformIndexToPhysicalPoint((0, 0, k))
        here = [f for f in files if np.allclose(f.ImagePositionPatient, corner_mm, atol=0.01)]
        signals = np.array([each.pixel_array for each in here], float)
        valid = (signals > 0).all(axis=0)
        b_values = [each.DiffusionBValue for each in here]
        expected = -1e6 * np.polyfit(b_values, np.log(signals[:, valid]), 1)[0]
        assert (expected > 100).sum() > 1000
        np.testing.assert_allclose(voxels(adc)[k][valid], expected.clip(min=0), atol=0.1)


def test_our_map_matches_the_scanners(archive):
    folder = archive("siemens_xa30_enhanced") / "dicom"
    ours, theirs = adc_map(folder / "dwi"), read_source(folder / "adc", "adc").single()
    both = (voxels(ours) > 0) & (voxels(theirs) > 0)
    assert Grid.of(ours).matches(Grid.of(theirs))
    assert np.corrcoef(voxels(ours)[both], voxels(theirs)[both])[0, 1] >= 0.999
    assert np.median(np.abs(voxels(ours)[both] / voxels(theirs)[both] - 1)) < 0.01


def test_a_shuffled_export_grades_as_nifti_does_and_leaks_nothing(data, tmp_path, capfd):
    source = data / "studies/TCGA-FG-6692"
    export = write_export(
        tmp_path / "Zzsurname é",
        {name: sitk.ReadImage(source / f"{name}.nii.gz") for name in TIMING},
    )
    found, expected = grade(export), grade(source, age=63, interval=750)
    assert volumes(found) == pytest.approx(volumes(expected), rel=0.02)
    assert found.grade["probabilities"] == pytest.approx(expected.grade["probabilities"], abs=0.01)
    assert found.provenance["age_years"] == {"value": 63, "source": "DICOM tags"}
    assert found.provenance["interval_s"] == {"value": 750, "source": "DICOM tags"}
    assert main(["grade", str(export), "--out", str(tmp_path / "out")]) == 0
    written = (
        b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
        + "".join(capfd.readouterr()).encode()
    )
    for identifier in ("Zzsurname", "Zzgiven", "1957-03-14", *IDENTIFIERS.values()):
        assert identifier.encode() not in written


@pytest.fixture
def export(phantom, tmp_path):
    return write_export(
        tmp_path / "export", {name: phantom[name] for name in ("t1", "t1c", "flair")}
    )


def test_seg_and_sr_are_read_back(export, phantom, tmp_path):
    result = grade(
        export,
        mask=phantom["mask"],
        dwi=phantom["dwi"],
        b_values=phantom["b_values"],
        out=tmp_path / "out",
        dicom=True,
    )
    assert volumes(grade(export, mask=tmp_path / "out/segmentation.dcm")) == volumes(result)
    report = highdicom.sr.srread(tmp_path / "out/measurements.dcm")
    whole = report.content.get_volumetric_roi_measurement_groups()[0]
    values = {
        (m.name.meaning, m.derivation and m.derivation.meaning): m.value
        for m in whole.get_measurements()
    }
    assert values["Volume", None] == volumes(result)["whole"]
    assert (
        values["Apparent Diffusion Coefficient", "Mean"] == result.regions["whole"]["adc"]["mean"]
    )
    assert values["Probability of Grade 4", None] == result.grade["probabilities"]["4"]
    assert report.PatientID == IDENTIFIERS["PatientID"]
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"


def test_an_ambiguous_series_is_chosen_by_number(export, phantom):
    write_series(export, [phantom["flair"]], 12, TIMING["flair"])
    with pytest.raises(InputError, match="FLAIR could be series 4 or series 12"):
        grade(export)
    assert grade(export, flair=f"{export}#12", mask=phantom["mask"]).status == "graded"


def test_two_patients_are_refused(export, phantom, tmp_path):
    other = TIMING["flair"] | {"PatientID": "other"}
    write_series(tmp_path / "other", [phantom["flair"]], 12, other)
    with pytest.raises(InputError, match="more than one patient"):
        grade(export, flair=tmp_path / "other")
    shutil.move(tmp_path / "other", export)
    with pytest.raises(InputError, match="more than one patient"):
        grade(export)


@pytest.mark.parametrize("damage", ["missing", "truncated"])
def test_an_incomplete_series_is_refused(phantom, tmp_path, damage):
    path = write_series(tmp_path, [phantom["flair"]], 3, TIMING["flair"])[20]
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(InputError, match=damage):
        read_source(tmp_path, "flair")


def test_a_diffusion_series_that_lacks_a_slice_is_refused(archive, tmp_path):
    shutil.copytree(archive("philips_multi_b") / "dicom", tmp_path / "dwi")
    next((tmp_path / "dwi").iterdir()).unlink()
    with pytest.raises(InputError, match="Slices are missing"):
        adc_map(tmp_path / "dwi")


@pytest.mark.parametrize("vendor", ["Siemens", "Philips"])
def test_a_slope_for_each_slice_is_applied(phantom, tmp_path, vendor):
    for number, path in enumerate(write_series(tmp_path, [phantom["flair"]], 3, TIMING["flair"])):
        dataset = pydicom.dcmread(path)
        dataset.update(
            {"RescaleSlope": (1 + number % 2) * 1e-6, "RescaleIntercept": 0, "Manufacturer": vendor}
        )
        dataset.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(
            0x0E, "FL", 0.37
        )
        dataset.save_as(path)
    found = sitk.Resample(read_source(tmp_path, "adc").single(), phantom["flair"])
    slopes = (1 + np.arange(phantom["flair"].GetDepth()) % 2)[:, None, None] * 1e-6
    np.testing.assert_allclose(voxels(found), voxels(phantom["flair"]).round() * slopes, atol=1e-8)


def test_a_dynamic_series_is_found_with_its_times(export, phantom):
    enhancing = voxels(phantom["mask"]) == 3
    frames = [
        changed(phantom["t1"], lambda v, r=r: v * (1 + r * enhancing)) for r in (0, 0.1, 0.7, 0.8)
    ]
    times = [{"AcquisitionTime": f"1018{10 * n:02}", "AcquisitionNumber": n + 1} for n in range(4)]
    write_series(export, frames, 8, TIMING["t1"], times)
    wash_in = grade(export, mask=phantom["mask"]).regions["enhancing"]["enhancement"]["wash_in"]
    assert wash_in["times_s"] == [0, 10, 20, 30]
    assert wash_in["slope_per_s"] == pytest.approx(0.06, rel=0.01)
