import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import voxels
from GliomaGraderLib.grading.demo import synthetic_study
from Testing.dicom_writer import write_export
from Testing.helpers import ROOT, changed, moved, rigid, synthetic_cohort

TIMEOUT_S = 1200  # a first run installs packages
_VIRTUAL_SCREEN = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24 -nolisten tcp"]


class Desktop:
    def __init__(self, program, folder):
        self._program = program
        self.folder = folder

    def start(self, *arguments):
        needs_screen = sys.platform == "linux" and not os.environ.get("DISPLAY")
        command = [*_VIRTUAL_SCREEN * needs_screen, self._program, "--no-splash", *arguments]
        # The installed extension must find its own library, and not this checkout's.
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        environment["XDG_STATE_HOME"] = str(self.folder / "state")
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=log, stderr=log
            )

    def run(self, code, *options):
        """Unattended, as the docs advise. Returns the exit status."""
        (script := self.folder / "script.py").write_text(code, encoding="utf-8")
        unattended = ("--no-main-window", "--exit-after-startup", "--python-script", script)
        return self.start(*options, *unattended).wait(TIMEOUT_S)

    def log(self):
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace")[-4000:]


@pytest.fixture(scope="session")
def desktop(tmp_path_factory):
    if not (program := os.environ.get("SLICER")):
        pytest.skip("set SLICER to a desktop Slicer's program")
    return Desktop(shutil.which(program) or program, tmp_path_factory.mktemp("desktop"))


@pytest.fixture(scope="session")
def installed(desktop, tmp_path_factory):
    """From its archive, with the packages that it needs. The extension is removed afterwards."""
    install = f"""
import pathlib, runpy, sys
package = runpy.run_path({str(ROOT / "tools/package_extension.py")!r})["package"]
version = f"{{slicer.app.majorVersion}}.{{slicer.app.minorVersion}}"
revision = slicer.app.revision if sys.platform == "darwin" else None
archive = package(pathlib.Path({str(tmp_path_factory.mktemp("archive"))!r}), version, revision)
model = slicer.app.extensionsManagerModel()
model.interactive = False
assert not model.isExtensionInstalled("GliomaGrader"), "use a Slicer without GliomaGrader"
assert model.installExtension(str(archive))
"""
    assert desktop.run(install) == 0, desktop.log()
    try:
        packages = "from GliomaGraderModule import packages; packages.ensure('train', agreed=True)"
        assert desktop.run(packages) == 0, desktop.log()
        yield desktop
    finally:
        desktop.run(
            "slicer.app.extensionsManagerModel().scheduleExtensionForUninstall('GliomaGrader')"
        )
        desktop.run("")  # Slicer removes it at its next start


@pytest.fixture(scope="session")
def studies(desktop):
    """Synthetic: a tilted DICOM export whose FLAIR is displaced, a quiet tumour, and a cohort."""
    folder = desktop.folder / "studies"
    study = synthetic_study()
    tilt = rigid((14, 0, 0), (0, 0, 0))
    images = {name: moved(study[name], tilt) for name in ("t1", "t1c")}
    images["flair"] = moved(study["flair"], rigid((0, 0, 9), (11, 0, 4)) @ tilt)
    write_export(folder / "export", images)

    quiet = synthetic_study(seed=1, centre_mm=(-27, 10, 26), core_radius_mm=12)
    tumour = voxels(quiet["mask"]) > 0
    (folder / "quiet").mkdir()
    for name, signal in (("t1", 470), ("t1c", 800), ("flair", 540)):
        image = changed(quiet[name], lambda v, s=signal: np.where(tumour, s, v).astype("f4"))
        sitk.WriteImage(image, folder / "quiet" / f"{name}.nii.gz")
    synthetic_cohort(folder / "cohort", [2, 4] * 5)
    return folder


@pytest.fixture(scope="session")
def scenario(installed, studies):
    """Runs one of `scenarios.py` in a Slicer that stays open. Returns its traceback, if any."""
    process = installed.start("--python-script", Path(__file__).with_name("serve.py"))
    asked, answered = installed.folder / "asked", installed.folder / "answered"

    def ask(name):
        asked.with_suffix(".partial").write_text(name)
        asked.with_suffix(".partial").replace(asked)

    def run(name):
        ask(name)
        deadline = time.monotonic() + TIMEOUT_S
        while not answered.exists():
            assert process.poll() is None, installed.log()
            assert time.monotonic() < deadline, installed.log()
            time.sleep(0.1)
        failure = json.loads(answered.read_bytes())
        answered.unlink()
        return failure

    yield run
    ask("")
    process.wait(60)
