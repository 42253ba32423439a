"""A folder that is opened into the scene gives the result that its files give."""

import pytest
import SimpleITK as sitk

from GliomaGraderLib import grade
from GliomaGraderLib.grading.demo import synthetic_study
from Testing.helpers import moved, rigid, save_study
from Testing.test_nifti_transforms import with_stale_qform


def test_a_stale_qform_gives_the_librarys_result_also_in_a_reopened_scene(logic, scene, tmp_path):
    study = synthetic_study(spacing_mm=4)
    by_the_qform = moved(study["mask"], rigid((0, 0, 0), (0, 12, 0)))
    folder = save_study(study | {"mask": by_the_qform}, tmp_path / "study")
    (folder / "t1c.nii.gz").unlink()
    with_stale_qform(folder / "t1c.nii", study["t1c"])
    expected = grade(folder, age=62)
    names = {keyword: node.GetName() for keyword, node in logic.load_study(folder).items()}
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    result = logic.grade(**{k: scene.GetFirstNodeByName(name) for k, name in names.items()}, age=62)
    assert result.regions["core"] == expected.regions["core"]
    assert result.provenance["series"]["t1c"]["transform"]["value"] == "sform"
    assert any("qform and sform disagree" in warning for warning in result.warnings)


@pytest.fixture
def untidy_folder(tmp_path):
    """With a T2 that is cut short, two T1s that fit equally, and a mask of the brain."""
    study = synthetic_study(spacing_mm=4)
    folder = save_study(study, tmp_path / "Jane Doe")
    (folder / "t2.nii.gz").write_bytes((folder / "flair.nii.gz").read_bytes()[:2000])
    (folder / "t1.nii.gz").rename(folder / "a_t1.nii.gz")
    sitk.WriteImage(study["t1"] + 1, folder / "b_t1.nii.gz")
    sitk.WriteImage(study["t1"] > 0, folder / "mask.nii.gz")
    return folder


def left_out(result):
    return [each.split(" was left out")[0] for each in result.warnings if "was left out" in each]


def test_what_a_folder_left_out_is_in_the_result_from_its_nodes(logic, untidy_folder, tmp_path):
    expected = grade(untidy_folder, age=62)
    assert left_out(expected) == ["The T2", "The T1"]
    study = logic.load_study(untidy_folder)
    assert left_out(logic.grade(**logic.load_demo())) == []
    result = logic.grade(**study, age=62, out=tmp_path / "out")
    assert (result.warnings, sorted(result.notes)) == (expected.warnings, sorted(expected.notes))
    assert result.provenance["series"] == expected.provenance["series"]
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "The T2 was left out" in report
    assert "Jane" not in report


def test_what_was_left_out_is_not_said_once_the_user_has_chosen(logic, untidy_folder):
    study = logic.load_study(untidy_folder)
    result = logic.grade(**study, t1=untidy_folder / "a_t1.nii.gz")
    assert left_out(result) == ["The T2"]
    result = logic.grade(**study | {"flair": untidy_folder / "flair.nii.gz"})
    assert result.provenance["series"]["flair"]["identified_by"] == "given"
