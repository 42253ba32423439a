"""Grading a cohort, correcting an outline, and all that follows from it."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import (
    InputError,
    batch,
    cohort_features,
    evaluate,
    grade,
    regrade,
    review_queue,
)
from GliomaGraderLib.cli import main
from GliomaGraderLib.cohort.cache import default_cache
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.examining import examine_entry
from GliomaGraderLib.cohort.failures import without_paths
from GliomaGraderLib.cohort.reviewed import read_reviewed_cohort
from GliomaGraderLib.cohort.samples import cohort_samples
from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.vocabulary import Status, silent
from GliomaGraderLib.grading.demo import synthetic_study
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.overview import overview
from GliomaGraderLib.segmentation import evidence
from Testing.helpers import changed, read_csv, save_study

SECRET = "record 4711"


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """`auto` has no mask, `drawn` a true one, and `astray` one that lies on normal brain."""
    folder = tmp_path_factory.mktemp("studies")
    study = synthetic_study(spacing_mm=3)
    (save_study(study, folder / SECRET) / "mask.nii.gz").unlink()
    save_study(study, folder / "drawn")
    mirrored = changed(study["mask"], lambda labels: labels[..., ::-1])
    save_study(study | {"mask": mirrored}, folder / "astray")
    return folder


@pytest.fixture
def sheet(studies, tmp_path):
    folder = shutil.copytree(studies, tmp_path / "cohort")
    rows = f"id,folder,age,grade,Site\nauto,{SECRET},62,4,A\ndrawn,,40,2,B\nastray,,50,4,B\n"
    (folder / "cases.csv").write_text(rows)
    return folder / "cases.csv"


@pytest.fixture
def out(sheet, tmp_path):
    batch(sheet, out=tmp_path / "graded", jobs=1)
    return tmp_path / "graded"


def erase_oedema(segmentation, slices):
    """In its top slices, as another program would save it. Returns what is left, in mL."""
    image = sitk.ReadImage(segmentation)
    labels = voxels(image).copy()
    top = labels[np.flatnonzero(labels.any(axis=(1, 2)))[-slices] :]
    top[top == 2] = 0
    edited = changed(image, lambda _: labels)
    for key in image.GetMetaDataKeys():
        edited.SetMetaData(key, image.GetMetaData(key))
    sitk.WriteImage(edited, segmentation)
    return np.count_nonzero(labels) * 0.027


def test_a_corrected_outline_is_used_and_kept_by_every_command(sheet, out, tmp_path):
    queue = review_queue(out)
    assert (queue[0]["id"], queue[0]["doubt"]) == ("astray", 1)
    assert "looks normal" in queue[0]["why_doubtful"]
    case = next(each for each in queue if each["id"] == "auto")
    assert case["keywords"] == {
        "folder": sheet.parent / SECRET, "age": 62, "id": "auto", "model": "default",
    }  # fmt: skip
    before = read_csv(out / "results.csv")
    left_ml = erase_oedema(case["segmentation"], 2)
    saved = case["segmentation"].read_bytes()
    assert left_ml < float(before[0]["whole_ml"]) - 0.3
    last = review_queue(out)[-1]
    assert (last["id"], last["reviewed"], last["is_current"]) == ("auto", True, False)

    row = regrade(out, "auto")
    assert (row["reviewed"], row["doubt"], row["whole_ml"]) == (True, 0, pytest.approx(left_ml))
    assert review_queue(out)[-1]["is_current"]
    renewed = (out / "results.csv").read_bytes()
    assert read_csv(out / "results.csv")[1:] == before[1:]
    batch(sheet, out=out, jobs=1)
    assert (out / "results.csv").read_bytes() == renewed

    found = evaluate(sheet, target="grade", out=tmp_path / "checked", jobs=1)
    predictions = read_csv(tmp_path / "checked/predictions.csv")
    assert (float(predictions[0]["whole_ml"]), predictions[0]["Site"]) == (row["whole_ml"], "A")
    assert (found["patients"], list(found["excluded"])) == (2, ["astray"])
    assert found["outlines"]["dice_whole"] == pytest.approx(
        (row["dice_whole"] + float(before[1]["dice_whole"])) / 2, abs=1e-4
    )
    features = cohort_features(out, out=tmp_path / "f.csv", resample_mm=None, jobs=1)[0]
    assert features["reviewed"]
    assert features["t1c_whole_original_shape_VoxelVolume"] == pytest.approx(1000 * left_ml)
    entries = read_reviewed_cohort(sheet.parent, skip=None).entries[:1]
    (for_training,) = cohort_samples(entries, "volumes", {}, None, silent, Workers(1))
    assert for_training.columns["whole_ml"] == row["whole_ml"]

    sheet.write_text(sheet.read_text().replace(",62,", ",35,"))
    row = batch(sheet, out=out, jobs=1)[0]
    assert (row["age"], row["reviewed"], row["whole_ml"]) == (35, True, pytest.approx(left_ml))
    sheet.write_text("id\nrenamed")
    batch(sheet, out=out, jobs=1)
    assert "no longer in the cohort: id auto" in (out / "overview.html").read_text("utf-8")
    assert case["segmentation"].read_bytes() == saved


def test_a_given_mask_is_compared_with_the_automatic_outline_and_yields_to_a_correction(sheet, out):
    automatic, drawn, _ = read_csv(out / "results.csv")
    ours = voxels(image := sitk.ReadImage(out / "auto/segmentation.seg.nrrd")) > 0
    theirs = voxels(mask := sitk.ReadImage(sheet.parent / "drawn/mask.nii.gz")) > 0
    assert image.GetSize() == mask.GetSize()
    dice = 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())
    assert (float(drawn["dice_whole"]), automatic["dice_whole"]) == (round(dice, 3), "")
    sheet.write_text(sheet.read_text().replace(",62,", ",40,").replace("Site", "mask"))
    sheet.write_text(sheet.read_text().replace(",A", ",").replace(",B", ",drawn/mask.nii.gz"))
    left_ml = erase_oedema(out / "drawn/segmentation.seg.nrrd", 2)
    same_images, corrected, _ = batch(sheet, out=out, jobs=1)
    assert float(drawn["automatic_p_grade_4"]) == same_images["p_grade_4"]
    assert (corrected["reviewed"], corrected["whole_ml"]) == (True, pytest.approx(left_ml))


def test_two_reviews_that_differ_are_not_chosen_between(sheet, out, tmp_path):
    second = shutil.copytree(out, tmp_path / "second")
    with pytest.raises(InputError, match="holds the results of a batch"):
        batch(second, out=second)
    with pytest.raises(InputError, match="is not known here"):
        review_queue(second)
    batch(sheet, out=second, jobs=1)
    for slices, folder in enumerate((out, second), 1):
        erase_oedema(folder / "auto/segmentation.seg.nrrd", slices)
    with pytest.raises(InputError, match="auto was reviewed differently"):
        read_reviewed_cohort(sheet, skip=None)
    assert read_reviewed_cohort(second, skip=None).entries[0].case_folders == (second / "auto",)


def test_a_case_that_now_fails_keeps_only_the_users_work_and_names_no_folder(sheet, out, capsys):
    erase_oedema(out / "auto/segmentation.seg.nrrd", 2)
    os.truncate(sheet.parent / SECRET / "flair.nii.gz", 2000)
    sheet.write_text(sheet.read_text().replace(",40,", ",forty,"))
    (out / "results.csv").write_text("my notes")
    assert main(["batch", str(sheet), "--out", str(out), "--jobs", "1"]) == 1
    assert read_csv(out / "results.csv")[0]["reason"].startswith("The FLAIR file is truncated")
    assert [path.name for path in out.glob("auto/[!.]*")] == ["segmentation.seg.nrrd"]
    assert list(out.glob("drawn/[!.]*")) == []
    assert (out / "earlier-1/results.csv").read_text() == "my notes"
    said = capsys.readouterr()
    assert "100% 3 of 3 cases" in said.err
    written = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in each for each in (*written, (said.out + said.err).encode()))
    assert [case["segmentation"] for case in review_queue(out)[1:]] == [None, None]


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("{0}/4711 t1c.nii.gz is empty.", "The T1c file is empty."),
        ("The study folder {0} does not exist.", "The study folder does not exist."),
        (
            "In {0}, the T1c could be 4711 t1c.nii.gz or visit 4711/4711.nrrd: choose",
            "In the study folder, the T1c could be the T1c file or a file of the study: choose",
        ),
        ("Series 3 in {0}/visit 4711 has gaps.", "Series 3 in a file of the study has gaps."),
        ("Unexpected OSError: busy: '/else where/4711'", "Unexpected OSError: busy: a file"),
        ("An ADC in mm2/s and/or 1e-6.", "An ADC in mm2/s and/or 1e-6."),
    ],
)
def test_a_reason_calls_files_by_what_they_are(tmp_path, reason, expected):
    (tmp_path / SECRET / "visit 4711").mkdir(parents=True)
    for name in ("4711 t1c.nii.gz", "visit 4711/4711.nrrd"):
        (tmp_path / SECRET / name).touch()
    entry = Entry("a", {"folder": tmp_path / SECRET})
    assert without_paths(reason.format(tmp_path / SECRET), entry, tmp_path / "out") == expected


def test_a_study_is_segmented_once_and_gets_the_same_result(studies, monkeypatch):
    uncached = grade(studies / SECRET, id="a")
    entry = Entry("a", {"folder": studies / SECRET})
    examine_entry(entry, None, default_cache())
    monkeypatch.delattr(evidence, "find_tumour")
    assert Grader(Model()).grade(examine_entry(entry, None, default_cache())[1]) == uncached


@pytest.mark.parametrize(
    ("choices", "ids"),
    [
        ({}, "dcab"),
        ({"order": "largest"}, "bcad"),
        ({"order": "smallest", "smallest": 10}, "cb"),
        ({"order": "status", "doubt": 0.5}, "dc"),
        ({"status": "graded", "reviewed": "no", "largest": 50}, "a"),
    ],
)
def test_the_overview_sorts_and_filters(tmp_path, needs, choices, ids):
    needs(browser := shutil.which("chromium"), "Chromium is not installed")
    graded = {"status": Status.GRADED, "reason": None, "conclusion": "grade_4", "plausible": "4"}
    rows = [
        graded | {"id": "a", "doubt": 0.2, "whole_ml": 9.0},
        graded | {"id": "b", "doubt": 0.0, "whole_ml": 100.0, "reviewed": True},
        {"id": "c", "status": Status.NOT_GRADED, "reason": "x", "doubt": 0.9, "whole_ml": 20.0},
        {"id": "d", "status": Status.FAILED, "reason": "</script>"},
    ]
    choose = f"""<script>onload = () => {{
        for (const [name, value] of Object.entries({json.dumps(choices)}))
            form.elements[name].value = value;
        form.dispatchEvent(new Event("input"));
        document.title = [...list.querySelectorAll("b")].map((b) => b.textContent).join("");
    }}</script>"""
    (page := tmp_path / "overview.html").write_text(overview(rows, []) + choose, encoding="utf-8")
    options = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--dump-dom"]
    shown = subprocess.run([browser, *options, page.as_uri()], capture_output=True, text=True)
    assert f"<title>{ids}</title>" in shown.stdout
