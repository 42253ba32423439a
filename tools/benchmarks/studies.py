"""Every command on a thick-slice, a 1 mm and a large study, beside the usual SimpleITK script.

python -m tools.benchmarks.studies DATA
"""

import argparse
import sys
import tempfile
import time
from itertools import cycle, islice, pairwise
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib import grade
from GliomaGraderLib.core.geometry import Grid, resample
from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES
from GliomaGraderLib.io.sheet_files import MAX_ROWS
from tools.benchmarks.registration import stock_registration
from tools.benchmarks.timing import COMMAND, cost

SELF = (sys.executable, "-m", "tools.benchmarks.studies")
_THICK = "TCGA-FG-6692"
_USUAL = "TCGA-06-0185"


def baseline(study: Path) -> None:
    """N4 at shrink 4 on four series, and three rigid registrations at levels 4/2/1.

    Prints the CPU seconds of N4, which `grade` does not run.
    """
    images = {n: sitk.ReadImage(study / f"{n}.nii.gz", sitk.sitkFloat32) for n in ANATOMICAL_SERIES}
    start = time.process_time()
    for name, image in images.items():
        n4 = sitk.N4BiasFieldCorrectionImageFilter()
        n4.Execute(sitk.Shrink(image, [4] * 3), sitk.Shrink(image > 0, [4] * 3))
        images[name] = image / sitk.Exp(n4.GetLogBiasFieldAsImage(image))
    print(time.process_time() - start)
    fixed = images.pop("t1c")
    for moving in images.values():
        sitk.Resample(moving, fixed, stock_registration(fixed, moving))


def stages(study: Path) -> None:
    marks = [("Importing", 0.0)]
    with tempfile.TemporaryDirectory() as out:
        grade(
            study,
            ignore_mask=True,
            out=out,
            progress=lambda _, step: marks.append((step, time.process_time())),
        )
    marks.append(("", time.process_time()))
    print("; ".join(f"{step} {end - start:.2f}" for (step, start), (_, end) in pairwise(marks)))


def write_large(source: Path, study: Path) -> None:
    """A real study at 0.5 mm, with a synthetic DWI of 60 directions made from its T2."""
    study.mkdir()
    centre_mm = Grid.of(sitk.ReadImage(source / "t1c.nii.gz")).corners_mm().mean(axis=0)

    def centred(size: tuple[int, ...], spacing_mm: float) -> Grid:
        return Grid(
            size, (spacing_mm,) * 3, tuple(centre_mm - (np.array(size) - 1) * spacing_mm / 2)
        )

    fine = centred((512, 512, 350), 0.5)
    coarse = centred((128, 128, 70), 2.0)
    for name in (*ANATOMICAL_SERIES, "seg"):
        values = resample(sitk.ReadImage(source / f"{name}.nii.gz"), fine, nearest=name == "seg")
        sitk.WriteImage(fine.image(values.astype(np.int16)), study / f"{name}.nii.gz")
    t2 = resample(sitk.ReadImage(source / "t2.nii.gz"), coarse)
    rng = np.random.default_rng(0)
    b_values = [0] + [1000] * 60
    signals = (4 * t2 * np.exp(-b * 2.8e-6 * t2) * rng.normal(1, 0.02, t2.shape) for b in b_values)
    sitk.WriteImage(
        sitk.JoinSeries([coarse.image(s.astype(np.int16)) for s in signals]), study / "dwi.nii.gz"
    )
    (study / "dwi.bval").write_text(" ".join(map(str, b_values)), encoding="ascii")


def grades(studies: dict[str, Path], scratch: Path) -> None:
    stock = cost(*SELF, studies["1 mm"], "--only", "baseline")
    without_n4_s = stock.cpu_s - float(stock.output)
    print(f"{'baseline, 1 mm':34}", stock, f"; without N4 {without_n4_s:.2f} CPU s")
    for title, study in studies.items():
        out = scratch / f"{title} result"
        ours = cost(*COMMAND, "grade", study, "--ignore-mask", "--out", out, repeats=3)
        print(f"{f'grade, {title}':34}", ours)
        if title == "1 mm":
            ratios = (stock.cpu_s / ours.cpu_s, without_n4_s / ours.cpu_s)
            print("    {:.1f} times the baseline's speed; without N4, {:.1f}".format(*ratios))
        print("   ", cost(*SELF, study, "--only", "stages").output.strip())
        if (mask := study / "seg.nii.gz").exists():
            print(f"{f'grade with mask, {title}':34}", cost(*COMMAND, "grade", study, "--out", out))
            options = ("--image", study / "t1c.nii.gz", "--mask", mask, "--out", out / "f.json")
            print(f"{f'features, {title}':34}", cost(*COMMAND, "features", *options))


def other_commands(table: Path, large: Path, scratch: Path) -> None:
    header, *rows = table.read_text(encoding="utf-8").splitlines(keepends=True)
    longest = scratch / "longest.csv"
    longest.write_text("".join([header, *islice(cycle(rows), MAX_ROWS)]), encoding="utf-8")
    commands = {
        "adc, large": ("adc", large / "dwi.nii.gz", "--out", scratch / "adc.nrrd"),
        f"predict, {len(rows)} rows": ("predict", table, "--out", scratch / "few.csv"),
        f"predict, {MAX_ROWS:,} rows": ("predict", longest, "--out", scratch / "many.csv"),
        "evaluate": ("evaluate", table, "--target", "grade", "--out", scratch / "scores"),
        "demo": ("demo", "--out", scratch / "demo"),
        "--help": ("--help",),
    }
    for title, command in commands.items():
        print(f"{title:34}", cost(*COMMAND, *command, repeats=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--only", choices=["baseline", "stages", "large"], help="one part, on a study's folder"
    )
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    if arguments.only == "large":
        return write_large(arguments.data, arguments.out)
    if arguments.only:
        return (baseline if arguments.only == "baseline" else stages)(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(scratch, "large")
        thick, usual = (arguments.data / "studies" / name for name in (_THICK, _USUAL))
        cost(*SELF, usual, "--only", "large", "--out", large)
        grades({"thick": thick, "1 mm": usual, "large": large}, Path(scratch))
        other_commands(arguments.data / "tables/volumes.csv", large, Path(scratch))
    return None


if __name__ == "__main__":
    main()
