import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import SimpleITK as sitk
from packaging.requirements import Requirement

from GliomaGraderLib.core import errors
from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES
from Testing.helpers import ROOT

MODULES = "GliomaGrader-Slicer-5.12/lib/Slicer-5.12/qt-scripted-modules/"
# Stands in for Slicer's build tree, and records what the real macro would be given.
SLICER_CONFIG = """
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MODULE "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(path ${MODULE_SCRIPTS} ${MODULE_RESOURCES})
    file(APPEND ${CMAKE_BINARY_DIR}/shipped.txt "${path}\\n")
  endforeach()
endfunction()
foreach(name USE_FILE EXTENSION_GENERATE_CONFIG EXTENSION_CPACK)
  set(Slicer_${name} ${CMAKE_CURRENT_LIST_DIR}/empty.cmake)
endforeach()
"""


def package(out, *options):
    command = [
        sys.executable,
        "-S",
        "-I",
        ROOT / "tools/package_extension.py",
        "--out",
        out,
        *options,
    ]
    return zipfile.ZipFile(subprocess.check_output(command, text=True).strip())


def without_checkout(*paths):
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


def test_the_archive_grades_a_study_away_from_the_checkout(tmp_path):
    package(tmp_path).extractall(tmp_path)
    shutil.copytree(ROOT / "Testing/host", tmp_path / "Testing/host")
    code = (
        "from Testing.host import application; application.start(); import GliomaGrader, "
        "GliomaGraderLib;"
        "widget = application.open_panel(); widget.logic.load_demo(); "
        "application.settle(widget.panel);"
        "widget.panel.grade.click(); application.settle(widget.panel);"
        "print(GliomaGraderLib.__file__, widget.panel.result.headline.text); widget.cleanup()"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=without_checkout(tmp_path / MODULES),
        text=True,
    )
    assert str(tmp_path / MODULES) in printed
    assert "WHO grade 4" in printed


def test_the_archive_holds_what_cmake_ships(tmp_path, needs):
    needs(
        cmake := shutil.which("cmake", path=Path(sys.executable).parent),
        "cmake is not installed beside this Python",
    )
    (tmp_path / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (tmp_path / "empty.cmake").touch()
    subprocess.run(
        [cmake, "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}"],
        check=True,
        capture_output=True,
    )
    archived = {
        name.removeprefix(MODULES)
        for name in package(tmp_path).namelist()
        if name.startswith(MODULES)
    }
    assert archived == set((tmp_path / "build/shipped.txt").read_text().split())
    assert {
        "GliomaGrader.py",
        "GliomaGraderLib/networks/weights/tumour/network.onnx",
        "Resources/requirements.txt",
    } <= archived


def test_the_macos_layout_and_description(tmp_path):
    archive = package(tmp_path, "--macos-revision", "34627")
    assert all(
        "/Slicer.app/Contents/Extensions-34627/GliomaGrader/" in name for name in archive.namelist()
    )
    assert archive.namelist()[0].endswith("share/Slicer-5.12/GliomaGrader.s4ext")
    assert b"category Quantification\n" in archive.read(archive.namelist()[0])


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {
        "GliomaGraderLib",
        "glioma_grader",
    }
    assert "GliomaGraderLib/py.typed" in wheel.namelist()
    wheel.extractall(tmp_path / "site")
    command = [sys.executable, "-m", "GliomaGraderLib", "demo"]
    assert "WHO grade 4" in subprocess.check_output(
        command, cwd=tmp_path, env=without_checkout(tmp_path / "site"), text=True
    )


@pytest.mark.parametrize("extra", ["", "train", "cnn", "cluster"])
def test_slicer_installs_what_pip_would(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = map(
        Requirement, project["optional-dependencies"][extra] if extra else project["dependencies"]
    )
    bundled = {"numpy", "scipy", "SimpleITK", "pydicom", "highdicom", "pillow"}
    lines = (
        (ROOT / "Resources" / f"requirements{'-' * bool(extra)}{extra}.txt")
        .read_text()
        .splitlines()
    )
    assert {Requirement(line) for line in lines if line[0] != "#"} == {
        r for r in declared if r.name not in bundled
    }


def test_a_benchmarked_engine_leaves_nothing_in_the_working_folder(phantom, tmp_path):
    labels = sitk.ChangeLabel(phantom["mask"], {3: 4})
    for name, image in {"seg": labels, **dict.fromkeys(ANATOMICAL_SERIES, phantom["t1"])}.items():
        sitk.WriteImage(image, tmp_path / f"{name}.nii.gz")
    (tmp_path / "flash_radiomics.py").write_text(
        "class RadiomicsFeatureExtractor:\n"
        "    def __init__(self, **settings): pass\n"
        "    def execute(self, image, mask): open('results.h5', 'w').close()\n"
    )
    (checkout := tmp_path / "checkout").mkdir()
    subprocess.run(
        [sys.executable, "-m", "tools.benchmarks.radiomics_engines", "flash", tmp_path, "1"],
        cwd=checkout,
        env=without_checkout(tmp_path, ROOT),
        check=True,
    )
    assert list(checkout.iterdir()) == []


def test_an_intel_mac_is_offered_no_torch_and_is_told_why(monkeypatch):
    *_, torch = (ROOT / "Resources/requirements-cnn.txt").read_text().splitlines()
    offered = [
        Requirement(torch).marker.evaluate({"sys_platform": system, "platform_machine": machine})
        for system, machine in (("darwin", "x86_64"), ("darwin", "arm64"), ("linux", "x86_64"))
    ]
    assert offered == [False, True, True]
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with pytest.raises(errors.InputError, match="no build for Slicer on a Mac"):
        errors.require_extra("cnn", "The recipe")
