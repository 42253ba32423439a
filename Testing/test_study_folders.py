"""Which series of a folder is which, and what is left out."""

import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import InputError, grade
from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.preprocessing.folder_series import read_folder
from GliomaGraderLib.preprocessing.loading import load_study
from Testing.dicom_writer import TIMING, write_series
from Testing.helpers import changed, moved, rigid, save_study, volumes


@pytest.fixture(scope="module")
def coarse():
    return synthetic_study(spacing_mm=4)


@pytest.fixture
def folder(coarse, tmp_path):
    return save_study(coarse, tmp_path / "Zzsurname")


@pytest.fixture(scope="module")
def head(data):
    source = data / "studies/TCGA-FG-6692"
    return {name: sitk.ReadImage(source / f"{name}.nii.gz")[::2, ::2, :] for name in TIMING}


def chosen(folder):
    return {kind: each.name for kind, each in read_folder(Images(folder)).chosen.items()}


@pytest.mark.parametrize("times", [("", ""), ("110000", "100000")], ids=["no times", "scrambled"])
def test_the_network_tells_two_t1_series_apart(head, tmp_path, times):
    for number, name, time in zip((16, 4), ("t1", "t1c"), times, strict=True):
        write_series(tmp_path, [head[name]], number, TIMING[name] | {"AcquisitionTime": time})
    series = load_study(Images(tmp_path)).series
    assert series["t1"].evidence == "DICOM series 16, by the look of its images"
    assert series["t1c"].evidence == "DICOM series 4, by the look of its images"


@pytest.mark.parametrize(
    "names",
    [
        {"t1": "t1_b", "t1c": "t1_a", "flair": "flair"},
        {"t1": "scan_0002", "t1c": "scan_0000", "flair": "scan_0001"},
    ],
)
def test_and_files_too(head, tmp_path, names):
    for kind, name in names.items():
        sitk.WriteImage(head[kind], tmp_path / f"{name}.nii")
    assert chosen(tmp_path) == {kind: f"{name}.nii" for kind, name in names.items()}


def test_a_lone_t1_is_not_taken_for_a_t1c(head, tmp_path):
    write_series(tmp_path, [head["t1"]], 4, TIMING["t1"])
    assert set(chosen(tmp_path)) == {"t1"}


def test_nor_is_a_second_one_beside_the_named_t1(head, tmp_path):
    for name in ("t1_a", "t1_b"):
        sitk.WriteImage(head["t1"], tmp_path / f"{name}.nii")
    assert set(load_study(Images(tmp_path, t1=tmp_path / "t1_a.nii")).series) == {"t1"}


def test_where_it_cannot_naming_one_settles_the_other(coarse, tmp_path):
    for number, name in ((4, "t1"), (16, "t1c")):
        no_brain = coarse[name][10:30, 10:30, 12:22]
        write_series(tmp_path, [no_brain], number, TIMING[name] | {"AcquisitionTime": ""})
    with pytest.raises(
        InputError, match=r"T1 could be series 4 or series 16.*axial with 10 slices"
    ):
        load_study(Images(tmp_path))
    for named in ({"t1": f"{tmp_path}#4"}, {"t1c": f"{tmp_path}#16"}):
        series = load_study(Images(tmp_path, **named)).series
        assert (series["t1"].name[:9], series["t1c"].name[:9]) == ("series 4 ", "series 16")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["t2.nii.gz"], "The T2 was left out: it is truncated or damaged"),
        (["t2_ax.nii", "t2_cor.nii"], "The T2 was left out, as 2 series fit equally"),
        (["dce.nii"], "The Dynamic contrast was left out: it has 1 frame"),
    ],
)
def test_a_series_that_is_not_needed_is_left_out(coarse, folder, names, cause):
    for name in names:
        sitk.WriteImage(coarse["flair"], path := folder / name)
        if name.endswith(".gz"):
            path.write_bytes(path.read_bytes()[:-999])
    study = load_study(Images(folder))
    assert set(study.series) == {"t1", "t1c", "flair", "adc"}
    (warning,) = study.warnings
    assert warning.startswith(cause)
    assert "Zzsurname" not in warning


def test_so_is_one_that_lies_elsewhere(coarse, folder):
    sitk.WriteImage(moved(coarse["flair"], rigid((0, 0, 0), (0, 0, 500))), folder / "t2.nii")
    result = grade(folder)
    assert "The T2 was left out: it does not overlap the other series." in result.warnings
    assert (result.status, volumes(result)) == ("graded", volumes(grade(**coarse)))


def test_and_one_of_another_day(coarse, tmp_path):
    write_series(tmp_path, [coarse["flair"]], 4, TIMING["flair"])
    write_series(tmp_path, [coarse["flair"]], 5, TIMING["t2"] | {"StudyDate": "20190101"})
    study = load_study(Images(tmp_path))
    assert (set(study.series), study.warnings) == (
        {"flair"},
        ("The T2 was left out: it is of another day.",),
    )


def test_a_needed_series_that_is_damaged_stops_the_job(folder):
    (path := folder / "t1c.nii.gz").write_bytes(path.read_bytes()[:-999])
    with pytest.raises(InputError, match=r"t1c.nii.gz is truncated"):
        load_study(Images(folder))


def test_the_side_files_of_other_tools_change_nothing(coarse, folder):
    expected = chosen(folder)
    brain = changed(coarse["t1"], lambda v: (v > 0).astype("u1"))
    corner = changed(brain, lambda v: (np.indices(v.shape).sum(axis=0) < 3).astype("u1"))
    side_files = {
        "dwi_ADC": sitk.JoinSeries(coarse["dwi"]),  # dcm2niix: the DWI with its trace
        "t1c_ROI1": corner,
        "flair_ph": coarse["flair"],
        "t1_mask": brain,  # HD-BET
        "t1c_bet": coarse["t1c"],
        "t1_brain_seg": corner,  # FSL
        "t1_brain_pve_0": brain,
        "c1t1": brain,  # SPM
        "flair_to_t1_1Warp": sitk.Compose([coarse["t1"]] * 3),  # ANTs
        "flair_to_t1": coarse["flair"],
        "B0": coarse["t1"],
        "tumour_mask_probabilities": brain,
    }
    for name, image in side_files.items():
        sitk.WriteImage(image, folder / f"{name}.nii.gz")
    for name in ("t1.json", "._t1c.nii.gz", "Thumbs.db", "flair_to_t1.mat", "scene.mrml"):
        (folder / name).write_bytes(b"\0\5\x16\7")
    assert chosen(folder) == expected
    assert set(expected) == {"t1", "t1c", "flair", "dwi", "mask"}


def test_of_several_spaces_the_masks_is_chosen(coarse, folder):
    shutil.move(folder / "flair.nii.gz", folder / "flair_reg.nii.gz")
    sitk.WriteImage(moved(coarse["flair"], rigid((0, 9, 0), (0, 0, 9))), folder / "flair.nii.gz")
    assert chosen(folder)["flair"] == "flair_reg.nii.gz"


def test_a_dwi_in_parts_arrives_as_one_volume(coarse, tmp_path):
    for image, b in zip(coarse["dwi"], coarse["b_values"], strict=True):
        sitk.WriteImage(image, tmp_path / f"b{b}.nii")
    volume = read_folder(Images(tmp_path)).chosen["dwi"].source
    assert volume.b_values == (0, 1000, 500)
    assert np.array_equal(voxels(volume.frames[1]), voxels(coarse["dwi"][2]))
