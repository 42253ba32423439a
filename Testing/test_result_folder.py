"""The user's files in a result folder are never lost."""

import json
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
import SimpleITK as sitk

from GliomaGraderLib import InputError, grade
from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.io import ownership, paths, result_folder
from GliomaGraderLib.io.discovery import survey
from GliomaGraderLib.io.result_folder import MEASURED_SEGMENTATION, SEGMENTATION
from Testing.helpers import ROOT, STORED, changed, save_study, volumes

only_posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def erase_top_of_oedema(path, *, keep_header=True):
    """Returns the volume that is left, in mL."""
    image = sitk.ReadImage(path)
    top = voxels(image).any(axis=(1, 2)).nonzero()[0].max()
    image[:, :, int(top)] = 0
    sitk.WriteImage(image if keep_header else changed(image, lambda v: v), path, True)
    return pytest.approx((voxels(image) > 0).sum() * image.GetSpacing()[0] ** 3 / 1000)


@pytest.fixture(scope="module")
def coarse():
    return synthetic_study(spacing_mm=4, noise=0)


@pytest.fixture(scope="module")
def _graded(coarse, tmp_path_factory):
    study = save_study(coarse, tmp_path_factory.mktemp("graded") / "study")
    grade(study, out=study / "out")
    return study


@pytest.fixture
def study(_graded, tmp_path):
    """With its result in the subfolder `out`."""
    return shutil.copytree(_graded, tmp_path / "study")


@pytest.mark.parametrize("keep_header", [True, False])
def test_an_edited_segmentation_is_used_and_kept(study, keep_header):
    left_ml = erase_top_of_oedema(path := study / "out" / SEGMENTATION, keep_header=keep_header)
    edited = path.read_bytes()
    for named in ({}, {"mask": path}):
        result = grade(study, out=study / "out", **named)
        assert volumes(result)["whole"] == left_ml
        assert result.provenance["reviewed"] is True
        assert path.read_bytes() == edited


def test_another_mask_leaves_the_edit_in_place(study, coarse):
    erase_top_of_oedema(path := study / "out" / SEGMENTATION)
    edited = path.read_bytes()
    result = grade(study, mask=coarse["mask"], out=study / "out")
    assert (path.read_bytes(), result.provenance["reviewed"]) == (edited, False)
    assert "was kept, but not used" in result.warnings[-1]
    measured = sitk.ReadImage(study / "out" / MEASURED_SEGMENTATION)
    assert (voxels(measured) == voxels(coarse["mask"])).all()


@pytest.mark.parametrize("names_a_mask", [True, False])
def test_an_edit_is_not_applied_to_another_patient(study, names_a_mask):
    erase_top_of_oedema(study / "out" / SEGMENTATION)
    before = contents(study / "out")
    other = synthetic_study(spacing_mm=4, seed=5, noise=0.02)
    with pytest.raises(InputError, match="edited for other images"):
        grade(**other | ({} if names_a_mask else {"mask": None}), out=study / "out")
    assert contents(study / "out") == before


def test_the_users_own_files_are_neither_replaced_nor_deleted(study, coarse):
    out = study / "out"
    for name in ("adc.nrrd", "segmentation.dcm"):
        (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match=r"adc.nrrd was changed, or was not written by"):
        grade(**coarse, out=out)
    assert contents(out) == before
    grade(**coarse | {"dwi": None, "b_values": None}, out=out)
    assert (out / "adc.nrrd").read_text() == (out / "segmentation.dcm").read_text() == "mine"


def test_another_programs_result_hides_no_series(coarse, tmp_path):
    (tmp_path / "result.json").write_text(json.dumps({"dice": 0.9}))
    sitk.WriteImage(coarse["t1"], tmp_path / "adc.nrrd")
    assert [each.kind for each in survey(tmp_path).candidates] == ["adc"]


@pytest.mark.parametrize("edited", [False, True])
def test_a_result_without_a_record_is_graded_again_without_loss(study, edited):
    (out := study / "out").joinpath(ownership.RECORD).unlink()
    (out / "report.html").write_text("with my notes")
    left_ml = erase_top_of_oedema(out / SEGMENTATION) if edited else None
    before = contents(out)
    result = grade(study, out=out)
    assert result.provenance["reviewed"] is edited
    assert result.warnings[-1] == "The folder's earlier result was moved to earlier-1."
    if edited:
        assert volumes(result)["whole"] == left_ml
        assert (out / SEGMENTATION).read_bytes() == before.pop(SEGMENTATION)
    assert contents(out / "earlier-1") == before
    assert grade(study, out=out).regions == result.regions
    assert not (out / "earlier-2").exists()


def test_an_edit_of_the_first_releases_segmentation_is_noticed(tmp_path):
    for name in (SEGMENTATION, "result.json"):
        shutil.copyfile(STORED / name, tmp_path / name)
    assert result_folder.edited_segmentation(tmp_path) is None
    erase_top_of_oedema(tmp_path / SEGMENTATION)
    result_folder.remove_outputs(tmp_path)
    assert result_folder.edited_segmentation(tmp_path) == tmp_path / SEGMENTATION
    assert result_folder.reference_image_hash(tmp_path).startswith("d0615d79")
    assert set(contents(tmp_path / "earlier-1")) == {"result.json"}


def test_removing_a_result_spares_what_was_changed(study):
    (study / "out/report.html").write_text("with my notes")
    result_folder.remove_outputs(study / "out")
    assert set(contents(study / "out")) == {"report.html", ownership.RECORD}


def test_a_denied_folder_is_tried_once(tmp_path, monkeypatch):
    attempts = []

    def deny(path, *_):
        attempts.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr("os.mkdir", deny)
    with pytest.raises(InputError, match="cannot be written: Access is denied"):
        paths.check_writable(tmp_path)
    assert len(attempts) == 1


@only_posix
def test_files_are_made_in_a_folder_that_inherits_its_permissions(tmp_path):
    (tmp_path / "plain").mkdir()
    with paths.staged(tmp_path) as scratch:
        assert scratch.stat().st_mode == (tmp_path / "plain").stat().st_mode


@only_posix
@pytest.mark.parametrize("name", ["adc.nii", "adc.nii.gz", "adc.nrrd", "adc.mha"])
def test_a_full_disk_gets_one_sentence(tmp_path, name):
    import resource

    from GliomaGraderLib.io.volumes import write_volume

    noise = sitk.AdditiveGaussianNoise(sitk.Image([40] * 3, sitk.sitkFloat32), seed=1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(InputError) as refusal, ownership.replacing_ours(tmp_path) as scratch:
            write_volume(noise, scratch / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(refusal.value) == f"The folder {tmp_path} cannot be written: File too large."
    assert list(tmp_path.iterdir()) == []


@only_posix
def test_sigterm_leaves_no_partial_files(study):
    code = (
        "import os, signal, sys; from GliomaGraderLib.cli import main;"
        "from GliomaGraderLib.reporting import folder;"
        "folder.report = lambda *_: os.kill(os.getpid(), signal.SIGTERM); sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "grade", study, "--out", study / "out"]
    before = sorted((study / "out").iterdir())
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 128 + signal.SIGTERM
    assert sorted((study / "out").iterdir()) == before


def test_the_workers_of_a_killed_batch_end(tmp_path):
    code = """
import os, sys, time, types, pathlib
from GliomaGraderLib.cohort.parallel import for_each
from GliomaGraderLib.core.options import Workers
folder = pathlib.Path(sys.argv[1])
job = lambda entry: ((folder / str(os.getpid())).touch(), time.sleep(60))
for_each(job, [types.SimpleNamespace(problem=None)] * 2, print, Workers(jobs=2))
"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], cwd=ROOT) as batch:
        while len(list(tmp_path.iterdir())) < 2 and batch.poll() is None:
            time.sleep(0.05)
        workers = [psutil.Process(int(path.name)) for path in tmp_path.iterdir()]
        batch.kill()
    _, left = psutil.wait_procs(workers, timeout=5)
    assert len(workers) == 2
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
