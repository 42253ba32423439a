import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
import SimpleITK as sitk

from GliomaGraderLib import grade
from GliomaGraderLib.cli import main
from GliomaGraderLib.cli.terminal import progress_bar
from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.models.model import WEIGHTS as MODELS
from GliomaGraderLib.reporting import folder as output_folder
from Testing.helpers import ROOT


def run(*arguments):
    command = [sys.executable, "-m", "GliomaGraderLib", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_demo_writes_what_grade_writes(tmp_path):
    finished = run("demo", "--out", tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert {"result.json", "report.html", "adc.nrrd", "segmentation.seg.nrrd"} <= set(
        contents(tmp_path)
    )
    result = Result.from_json((tmp_path / "result.json").read_text())
    assert "synthetic" in result.id
    assert result.grade["predicted"] == 4


def test_help_imports_nothing_heavy():
    code = "import sys; from GliomaGraderLib import cli; cli.parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"numpy", "SimpleITK", "scipy", "sklearn", "onnxruntime"} & set(loaded)


def test_the_library_does_not_know_slicer():
    imports = r"^\s*(import|from) (slicer|vtk|qt|ctk|GliomaGraderModule|matplotlib|pandas)\b"
    assert [
        p
        for p in (ROOT / "GliomaGraderLib").rglob("*.py")
        if re.search(imports, p.read_text("utf-8"), re.M)
    ] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--age", "230"], "230 years is impossible"),
        (["--age", "nan"], "impossible"),
        (["--age", "old"], "--age"),
        (["--interval", "0"], "impossible"),
        (["--t2", "absent.nii"], "absent.nii does not exist"),
        (["--t1", "{study}/cut.mha"], "cut.mha is truncated"),
        (["--b-values", "1000", "1000", "1000"], "dwi.nii.gz has a single b-value"),
        (["--model", "{study}"], "is not a model"),
        (["--dicom"], "read from DICOM"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(
    phantom, phantom_files, tmp_path, arguments, cause
):
    sitk.WriteImage(phantom["t1"], cut := phantom_files / "cut.mha", True)
    cut.write_bytes(cut.read_bytes()[:9000])
    (out := tmp_path / "out").mkdir()
    (out / "result.json").write_text("earlier")
    finished = run(
        "grade", phantom_files, *(a.format(study=phantom_files) for a in arguments), "--out", out
    )
    assert finished.returncode == 2
    assert len(finished.stderr.splitlines()) == 1
    assert cause in finished.stderr
    assert contents(out) == {"result.json": b"earlier"}


def test_an_unwritable_folder_is_refused(phantom_files, capsys):
    assert (
        main(["grade", str(phantom_files), "--out", str(phantom_files / "dwi.bval" / "out")]) == 2
    )
    assert "cannot be written" in capsys.readouterr().err


def test_a_failure_while_writing_keeps_the_earlier_result(phantom, tmp_path, monkeypatch):
    grade(**phantom, out=tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(output_folder, "report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        grade(**phantom | {"age": 30}, out=tmp_path)
    assert contents(tmp_path) == before


def test_an_earlier_patients_map_does_not_stay_and_an_input_is_not_replaced(
    phantom, phantom_files, tmp_path
):
    grade(**phantom, out=(out := tmp_path / "out"))
    assert (
        main(
            [
                "grade",
                str(phantom_files),
                "--mask",
                str(out / "segmentation.seg.nrrd"),
                "--out",
                str(out),
            ]
        )
        == 2
    )
    grade(**phantom | {"dwi": None, "b_values": None}, out=out)
    assert "adc.nrrd" not in contents(out)


def test_adc_features_and_predict(phantom, phantom_files, tmp_path):
    assert (
        main(
            [
                "adc",
                str(phantom_files / "dwi.nii.gz"),
                "--out",
                str(adc := tmp_path / "a b" / "adc.nii.gz"),
            ]
        )
        == 0
    )
    written = sitk.ReadImage(adc)
    assert voxels(written)[voxels(phantom["mask"]) == 2].mean() == pytest.approx(1500, rel=0.01)
    assert (
        main(
            [
                "features",
                "--image",
                str(adc),
                "--mask",
                str(phantom_files / "mask.nii.gz"),
                "--out",
                str(tmp_path / "f.json"),
            ]
        )
        == 0
    )
    assert len(json.loads((tmp_path / "f.json").read_text())) == 107
    result = grade(**phantom)
    sizes = ",".join(str(result.regions[name]["volume_ml"]) for name in ("whole", "enhancing"))
    (tmp_path / "t.csv").write_text(f"id,age,whole_ml,enhancing_ml\n007,62,{sizes}\n")
    assert main(["predict", str(tmp_path / "t.csv"), "--out", str(tmp_path / "p.csv")]) == 0
    (row,) = csv.DictReader((tmp_path / "p.csv").read_text().splitlines())
    assert list(row)[:6] == ["id", "grade", "p_grade_2", "p_grade_3", "p_grade_4", "p_idh_mutant"]
    assert (row["id"], float(row["p_grade_4"])) == ("007", result.grade["probabilities"]["4"])


def test_the_report_is_self_contained_and_escapes_text(phantom, tmp_path):
    grade(**phantom | {"id": "<script>alert(1)</script>"}, out=tmp_path)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>alert" not in html
    assert "&lt;script&gt;alert(1)" in html
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', html))
    assert all(
        part in html for part in ("ADC histogram", "two-point slope", "Not a medical device")
    )


def test_progress_is_a_bar_on_a_terminal_and_lines_in_a_log(monkeypatch):
    shown = {}
    for is_terminal in (True, False):
        monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
        stream.isatty = lambda answer=is_terminal: answer
        with progress_bar() as progress:
            time.sleep(0.15)
            progress(1.0, "4 of 4 cases")
            progress(0.5, "Validating")
        shown[is_terminal] = stream.getvalue()
    assert re.search(r"100%.*4 of 4 cases.* 50%.*Validating", shown[True])
    assert shown[False] == "100% 4 of 4 cases\n"


@pytest.mark.parametrize("buffering", ["", "1"])
def test_output_for_a_reader_that_has_left_is_dropped(tmp_path, buffering):
    (tmp_path / "t.csv").write_text("id,age,whole_ml,enhancing_ml\n1,62,40,9\n")
    arguments = ["predict", tmp_path / "t.csv", "--out", tmp_path / "p.csv"]
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    finished = subprocess.run(
        [sys.executable, "-m", "GliomaGraderLib", *arguments],
        stdout=writing_end,
        stderr=subprocess.PIPE,
        cwd=ROOT,
        env=os.environ | {"PYTHONUNBUFFERED": buffering},
        check=False,
    )
    os.close(writing_end)
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert (tmp_path / "p.csv").exists()


@pytest.mark.parametrize(
    ("model", "change", "cause"),
    [
        ("default", {"classes": [2, 3, 4]}, "classes"),
        ("default", {"classes": ["2", "2", "4"]}, "a class twice"),
        ("default", {"class_shares": [1, float("nan"), 1]}, "class_shares"),
        ("default", {"feature_set": "glszm"}, "lacks `scales`"),
        ("gg-cad", {"preprocessing": {}}, "lacks `timed`"),
        ("gg-cad", {"preprocessing": {"timed": True, "neighbour_mm": 0}}, "neighbour_mm"),
    ],
)
def test_a_malformed_card_names_its_fault(tmp_path, capsys, model, change, cause):
    card = shutil.copytree(MODELS / model, tmp_path / "model") / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text("utf-8")) | change))
    assert main(["grade", "study", "--model", str(card), "--out", str(tmp_path / "out")]) == 2
    assert re.fullmatch(rf"The card of .* is damaged \(.*{cause}.*\)\.\n", capsys.readouterr().err)


def test_telemetry_is_off_before_onnxruntime_loads():
    code = """
import os, sys
def on_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(on_import)
from GliomaGraderLib.networks.runtime import network
network("series")
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=ROOT, env=environment, text=True) == "1\n"
