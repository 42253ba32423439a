"""Each panel action in desktop Slicer: how long it takes, and the longest that the window blocks.

Slicer --additional-module-paths GliomaGrader --python-script tools/benchmarks/panel.py STUDY...

Each study is taken twice: the second time the views are not drawn, which without a graphics card
takes longer than all else.
"""

import sys
import tempfile
import time
from contextlib import nullcontext
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderModule.scene import state
from GliomaGraderModule.scene.coordinates import ras_point


def measure(user: Any, folder: Path) -> None:
    panel = user.panel
    elapsed_s: dict[str, float] = {}

    def press(title: str, button: Any, answer: object = None) -> None:
        user.longest_block_s = 0.0
        start = time.perf_counter()
        user.click(button, folder=answer)
        elapsed_s[title] = user.last_job_ended_s - start
        print(f"  {title:28}{elapsed_s[title]:6.2f} s, blocked {user.longest_block_s:.2f} s")

    press("Open, align and show", panel.study.open, folder)
    print(f"  {'of which reading':28}{user.job_times_s[-2]:6.2f} s")
    aligning_s = user.job_times_s[-1]
    state.update_inputs(mask=None)
    press("Grade, segmenting first", panel.grade)
    user.click(panel.draw)
    findings = state.stored("result")["findings"]
    user.paint("Red", [ras_point(findings["lesions"][0]["callipers_mm"][0][0])], diameter_mm=8)
    press("Grade after an edit", panel.grade)
    first_s = aligning_s + elapsed_s["Grade, segmenting first"]
    print(f"  {'over aligning and grading':28}{elapsed_s['Grade after an edit'] / first_s:6.2f}")
    press("Show images", panel.views)
    with tempfile.TemporaryDirectory() as out:
        press("Save report", panel.result.save, out)
    press("Segment again", panel.segment)
    user.turn_to(panel.research)
    press("Features to a table", panel.research.extract)


def main() -> None:
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    user = import_module("Testing.desktop.user").User()
    for folder, is_drawn in product(map(Path, sys.argv[1:]), (True, False)):
        print(folder.name, "" if is_drawn else "without drawing")
        slicer.mrmlScene.Clear(0)
        user.wait()
        with nullcontext() if is_drawn else slicer.util.RenderBlocker():
            measure(user, folder)


if __name__ == "__main__":
    try:
        main()
    finally:
        slicer.util.exit()
