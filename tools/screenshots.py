"""Renew the pictures of the docs, from the synthetic study in desktop Slicer. Needs Chromium.

Slicer --additional-module-paths GliomaGrader --python-script tools/screenshots.py
"""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import SampleData
import slicer
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "Resources" / "Screenshots"
_WINDOW = (1440, 860)
_QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars"
)


def shoot_report(report: Path) -> None:
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = [
        f"--user-data-dir={report.parent / 'profile'}",
        "--window-size=760,1120",
        "--virtual-time-budget=10000",
        f"--screenshot={FOLDER / 'report.png'}",
    ]
    subprocess.run(
        ["chromium", *_QUIET.split(), *as_root, *options, report.as_uri()],
        check=True,
        capture_output=True,
        env=slicer.util.startupEnvironment(),
    )


def main() -> None:
    sys.path.append(str(ROOT))
    user = import_module("Testing.desktop.user").User(_WINDOW)
    slicer.util.findChild(user.window, "DataProbeCollapsibleWidget").collapsed = True
    panel = user.panel
    source = SampleData.SampleDataLogic().sourceForSampleName("SyntheticGlioma")
    source.customDownloader(source)
    user.wait()
    user.screenshot(FOLDER / "study.png")
    user.click(panel.segment)
    user.screenshot(FOLDER / "outline.png")
    user.click(panel.grade)
    user.screenshot(FOLDER / "overview.png")
    with tempfile.TemporaryDirectory() as out:
        user.click(panel.result.save, folder=out)
        shoot_report(Path(user.opened[0]))
    for path in FOLDER.glob("*.png"):
        Image.open(path).convert("RGB").save(path, optimize=True)


if __name__ == "__main__":
    try:
        main()
    finally:
        slicer.util.exit()
