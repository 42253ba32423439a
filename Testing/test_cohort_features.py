"""A cohort's radiomics, and its aligned series."""

import json

import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib import cohort_features, radiomics
from GliomaGraderLib.cli import main
from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.grading.demo import synthetic_study
from Testing.helpers import centre_mm, changed, moved, read_csv, rigid, save_study


@pytest.fixture(scope="module")
def study():
    return synthetic_study(spacing_mm=3)


@pytest.fixture(scope="module")
def cohort(study, tmp_path_factory):
    """`b` is `a` from a scanner with another gain, whose T1 lies 6 mm aside."""
    folder = tmp_path_factory.mktemp("cohort")
    save_study(study, folder / "a")
    t1 = moved(study["t1"], rigid((0, 0, 3), (6, 0, 0), centre_mm(study["t1"])))
    save_study(study | {"t1": t1, "flair": study["flair"] * 3}, folder / "b")
    (folder / "cases.csv").write_text("id,Site\na,A\nb,B\nc,C\n")
    return folder


def test_without_scaling_the_values_are_those_of_one_region(study, cohort, tmp_path):
    options = {"normalisation": "none", "resample_mm": 3, "bin_width": 40, "jobs": 1}
    row = cohort_features(cohort, out=tmp_path / "f.csv", **options)[0]
    core = changed(study["mask"], lambda labels: np.isin(labels, (1, 3)))
    expected = radiomics(study["t1c"], core, bin_width=40)
    assert {name: row[f"t1c_core_{name}"] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_one_command_gives_the_table_its_settings_and_the_aligned_series(study, cohort, tmp_path):
    table, aligned = tmp_path / "f.csv", tmp_path / "aligned"
    options = ["--out", table, "--aligned", aligned, "--resample", 3, "--jobs", 1]
    assert main(["features", str(cohort), *map(str, options)]) == 1
    first, second, absent = read_csv(table)
    assert (first["status"], first["Site"], absent["status"]) == ("measured", "A", "failed")
    assert sum("_original_" in name for name in first) == 4 * 3 * 107
    flair, labels = voxels(study["flair"]), voxels(study["mask"])
    normal = flair[(flair > 0) & (labels == 0)]
    z_score = (flair[labels > 0].mean() - normal.mean()) / normal.std()
    for row in (first, second):
        mean = float(row["flair_whole_original_firstorder_Mean"])
        assert mean == pytest.approx(100 * z_score, rel=0.05)
        adc = float(row["adc_enhancing_original_firstorder_Median"])
        assert adc == pytest.approx(950, rel=0.02)
    settings = json.loads((tmp_path / "f.settings.json").read_text("utf-8"))
    assert (settings["normalisation"], settings["resample_mm"]) == ("z-score", 3)

    written = sitk.ReadImage(aligned / "b/t1.nii.gz")
    given, transform = sitk.ReadImage(cohort / "b/t1.nii.gz"), aligned / "b/t1.tfm"
    again = sitk.Resample(given, written, sitk.ReadTransform(str(transform)))
    for image in (written, again):
        assert np.abs(voxels(image) - voxels(study["t1"]))[labels > 0].mean() < 10
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(aligned / "b/mask.nii.gz")), labels)


def test_white_matter_as_the_scale(cohort, tmp_path):
    options = {"normalisation": "white-matter", "resample_mm": None, "jobs": 1}
    for row in cohort_features(cohort, out=tmp_path / "f.csv", **options)[:2]:
        median = row["flair_enhancing_original_firstorder_Median"]
        assert median == pytest.approx(1000 * 480 / 300, rel=0.05)


def test_one_regions_features_go_to_a_csv_file_as_a_table(cohort, tmp_path):
    image, mask = cohort / "a/t1c.nii.gz", cohort / "a/mask.nii.gz"
    (tmp_path / "f.csv").write_text("mine")
    main(["features", *map(str, ["--image", image, "--mask", mask, "--out", tmp_path / "f.csv"])])
    (row,) = read_csv(tmp_path / "f.csv")
    assert {name: float(value) for name, value in row.items()} == radiomics(image, mask)
    assert (tmp_path / "earlier-1/f.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out f.csv", "either a cohort"),
        (". --image a --mask b --out f.csv", "either a cohort"),
        ("--image a --mask b --normalisation none --out f.csv", "is for a cohort"),
        (". --out f.json", "must end in .csv"),
        (". --bin-width 0 --out f.csv", "bin width"),
        (". --resample -1 --out f.csv", "spacing"),
        ("cases.csv --out cases.csv", "is an input"),
        ("cases.csv --aligned . --out f.csv", "holds the studies"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(cohort, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(cohort)
    assert main(["features", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert sorted(path.name for path in cohort.iterdir()) == ["a", "b", "cases.csv"]
