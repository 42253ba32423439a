"""Ways to change and save images, shared by the tests."""

import csv
import inspect
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.grading.demo import synthetic_study

ROOT = Path(__file__).parents[1]
RELEASES = ROOT / "Testing/stored"
STORED = RELEASES / "0.1.0"


def changed(image, function):
    return Grid.of(image).image(np.asarray(function(voxels(image).copy())))


def rigid(degrees, shift_mm, about_mm=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = np.add(about_mm, shift_mm) - matrix[:3, :3] @ about_mm
    return matrix


def moved(image, matrix):
    return Grid.of(image).moved(matrix).image(voxels(image))


def centre_mm(image):
    return Grid.of(image).corners_mm().mean(axis=0)


def volumes(result):
    return {name: result.regions[name]["volume_ml"] for name in ("whole", "core", "enhancing")}


def save_study(keywords, folder):
    """As NIfTI files under everyday names; returns the folder."""
    folder.mkdir(parents=True)
    for name in ("t1", "t1c", "flair", "mask"):
        sitk.WriteImage(keywords[name], folder / f"{name}.nii.gz")
    sitk.WriteImage(sitk.JoinSeries(keywords["dwi"]), folder / "dwi.nii.gz")
    (folder / "dwi.bval").write_text(" ".join(map(str, keywords["b_values"])))
    return folder


def synthetic_cohort(folder, grades):
    """Studies whose tumours grow, and whose ADC falls, with the grade. Returns the sheet."""
    lines = ["id,grade,age,sex,labels"]
    for number, grade in enumerate(grades):
        rng = np.random.default_rng(number)
        study = synthetic_study(
            spacing_mm=3, seed=number, noise=0.03, core_radius_mm=9 + 3 * grade + rng.uniform(-1, 1)
        )
        core = np.isin(voxels(study["mask"]), (1, 3))
        study["dwi"] = _with_adc_raised(study, core, (2.5 - grade) * 250 + rng.normal(0, 40))
        save_study(study, folder / f"{number:03}")
        lines.append(f"{number:03},{grade},{rng.integers(20, 80)},{'FM'[number % 2]},brats2023")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder / "cases.csv"


def textured_cohort(folder):
    """Twenty studies with three targets, each of which shows in one way only. Returns the sheet.

    `grade` sets the core's ADC, and its brightness and grain on T1 and T1c; `on_t2` sets its
    brightness on T2; and `size` sets its radius. Each grade has the same five radii.
    """
    lines = ["id,grade,on_t2,size,age,sex,labels"]
    for number in range(20):
        grade, radius_mm = number % 4 + 1, (13, 14, 19, 20, 21)[number // 4]
        is_bright = (number + number // 4) % 2
        rng = np.random.default_rng(number)
        study = synthetic_study(spacing_mm=3, seed=number, noise=0.03, core_radius_mm=radius_mm)
        labels = voxels(study["mask"])
        core = np.isin(labels, (1, 3))
        t2 = _scaled_within(study["dwi"][0], labels == 1, 0.8 if is_bright else 0.5)
        grain = (0.5 + 0.15 * grade) * (1 + 0.03 * grade * rng.standard_normal(core.shape))
        study |= {name: _scaled_within(study[name], labels == 1, grain) for name in ("t1", "t1c")}
        study["dwi"] = _with_adc_raised(study, core, (2.5 - grade) * 250 + rng.normal(0, 40))
        sitk.WriteImage(t2, save_study(study, folder / f"{number:03}") / "t2.nii.gz")
        targets = f"{grade},{('dark', 'bright')[is_bright]},{('small', 'large')[radius_mm > 16]}"
        lines.append(f"{number:03},{targets},{50 + number // 4},{'FM'[number // 4 % 2]},brats2023")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder / "cases.csv"


def _scaled_within(image, region, factor):
    return changed(image, lambda values: np.where(region, values * factor, values).astype("f4"))


def _with_adc_raised(study, region, by):
    pairs = zip(study["dwi"], study["b_values"], strict=True)
    return [_scaled_within(image, region, np.exp(-b * by * 1e-6)) for image, b in pairs]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def defaults_of(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def assert_documented(function):
    parameters = inspect.signature(function).parameters.values()
    assert all(each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in parameters)
    sections = ["Args:"] * bool(parameters) + ["Returns:", "Raises:", "Example:"]
    assert [title for title in sections if title not in function.__doc__] == []
