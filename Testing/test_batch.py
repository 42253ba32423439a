import csv
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from GliomaGraderLib import batch, grade
from GliomaGraderLib.cli import main
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.parallel import Failure, for_each
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.vocabulary import silent
from Testing.helpers import ROOT, synthetic_cohort


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return synthetic_cohort(tmp_path_factory.mktemp("cohort"), [2, 3, 4, 4])


@pytest.fixture(scope="module")
def uninterrupted(sheet, tmp_path_factory):
    batch(sheet.parent, out=(out := tmp_path_factory.mktemp("out")), jobs=2)
    return (out / "results.csv").read_text(encoding="utf-8")


def written_at(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("*/result.json")}


def test_a_bad_case_stops_no_other(phantom_files, tmp_path):
    good = "study/t1c.nii.gz;study\\flair.nii.gz;study/dwi.nii.gz;0 500 1000;study/mask.nii.gz"
    lines = [
        "ID;T1c;FLAIR;DWI;b_values;Mask;Age",
        f"007;{good};62",
        f"../=x<b>;{good};9",
        "c;absent.nii",
        f"d;{good};old",
        f"007;{good};5",
    ]
    (tmp_path / "cases.csv").write_text("\n".join(lines))
    assert (
        main(
            [
                "batch",
                str(tmp_path / "cases.csv"),
                "--out",
                str(out := tmp_path / "out"),
                "--jobs",
                "1",
            ]
        )
        == 1
    )
    rows = list(csv.DictReader((out / "results.csv").read_text(encoding="utf-8").splitlines()))
    assert [row["status"] for row in rows] == ["graded", "not_graded", "failed", "failed", "failed"]
    assert rows[2]["reason"] == "The T1c file does not exist."
    assert float(rows[0]["p_grade_4"]) == grade(phantom_files, age=62).grade["probabilities"]["4"]
    assert "007" in written_at(out)
    assert {path.name for path in tmp_path.iterdir()} == {"study", "cases.csv", "out"}
    assert "x<b>" not in (out / "overview.html").read_text(encoding="utf-8")


def crash_on_b(entry):
    return os._exit(1) if entry.id == "b" else entry.id.upper()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_crashing_case_stops_no_other(jobs):
    outcomes = for_each(crash_on_b, [Entry(name) for name in "abcd"], silent, Workers(jobs))
    assert outcomes == ["A", Failure("The process crashed, or ran out of memory."), "C", "D"]


@pytest.mark.skipif(os.name != "posix", reason="kills a process group")
def test_a_killed_batch_resumes_and_redoes_only_what_changed(sheet, uninterrupted, tmp_path):
    command = [
        sys.executable,
        "-m",
        "GliomaGraderLib",
        "batch",
        sheet,
        "--out",
        tmp_path,
        "--jobs",
        "1",
    ]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as process:
        while len(list(tmp_path.glob("*/.fingerprint"))) < 2 and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    assert not (tmp_path / "results.csv").exists()
    finished = {
        name: at
        for name, at in written_at(tmp_path).items()
        if (tmp_path / name / ".fingerprint").exists()
    }
    batch(sheet, out=tmp_path, jobs=2)
    assert (tmp_path / "results.csv").read_text(encoding="utf-8") == uninterrupted
    assert finished.items() <= (before := written_at(tmp_path)).items()
    edited = sheet.with_name(".edited.csv")
    edited.write_text(sheet.read_text().replace(",M,", ",F,", 1))
    (sheet.parent / "002/notes.txt").write_text("changed")
    batch(edited, out=tmp_path, jobs=2)
    assert {name for name, at in written_at(tmp_path).items() if at != before[name]} == {
        "001",
        "002",
    }


def test_a_dask_cluster_gives_the_same_results(sheet, uninterrupted, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    dask, address = Path(sys.executable).with_name("dask"), f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", str(port), *local],
        ["worker", address, "--nthreads", "1", "--no-nanny", *local],
    ]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    processes = [
        subprocess.Popen([dask, *command], env=environment, stderr=subprocess.DEVNULL)
        for command in commands
    ]
    try:
        batch(sheet, out=tmp_path, scheduler=address)
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert (tmp_path / "results.csv").read_text(encoding="utf-8") == uninterrupted
