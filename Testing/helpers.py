"""Ways to change and save images, shared by the tests."""

import inspect
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from GliomaGraderLib.core.geometry import Grid, voxels
from GliomaGraderLib.grading.demo import synthetic_study

ROOT = Path(__file__).parents[1]
STORED = ROOT / "Testing/stored/0.1.0"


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
        extra = (2.5 - grade) * 250 + rng.normal(0, 40)
        study["dwi"] = [
            changed(
                image,
                lambda v, b=b, core=core, extra=extra: np.where(
                    core, v * np.exp(-b * extra * 1e-6), v
                ).astype("f4"),
            )
            for image, b in zip(study["dwi"], study["b_values"], strict=True)
        ]
        save_study(study, folder / f"{number:03}")
        lines.append(f"{number:03},{grade},{rng.integers(20, 80)},{'FM'[number % 2]},brats2023")
    (folder / "cases.csv").write_text("\n".join(lines))
    return folder / "cases.csv"


def defaults_of(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def assert_documented(function):
    parameters = inspect.signature(function).parameters.values()
    assert all(each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in parameters)
    sections = ["Args:"] * bool(parameters) + ["Returns:", "Raises:", "Example:"]
    assert [title for title in sections if title not in function.__doc__] == []
