"""Our rigid registration beside SimpleITK's, on real series that were moved by a known amount.

python -m tools.benchmarks.registration DATA [--patients N]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from GliomaGraderLib.core.geometry import Array, Grid, coarsened, resample, upright, voxels
from GliomaGraderLib.networks.brain import Brain, find_brain
from GliomaGraderLib.preprocessing.registration import Registration

MOVES = (3, 8, 15)  # in degrees and in millimetres at once, each in a random direction
SERIES = ("t1", "t2", "flair")
FAILED_FROM_MM = 3.0
_THICK_SLICE_MM = 6.0
_SAMPLES = 12_000  # as many points as ours uses


@dataclass(frozen=True)
class Trial:
    fixed: sitk.Image
    brain: Brain
    moving: sitk.Image
    misplacement: Array  # 4 x 4; the collection's own alignment is taken as the truth

    def error_mm(self, correction: Array) -> float:
        """How far a point of the brain is left from its place, on average."""
        residual = correction @ self.misplacement - np.eye(4)
        offsets_mm = self.brain.points_mm() @ residual[:3, :3].T + residual[:3, 3]
        return float(np.linalg.norm(offsets_mm, axis=1).mean())


def ours(trial: Trial) -> Array:
    registration = Registration(trial.fixed, trial.brain, has_anatomy=True)
    return registration.locate(trial.moving, search=True).matrix


def simpleitk_stock(trial: Trial) -> Array:
    return _correction(stock_registration(trial.fixed, trial.moving))


def simpleitk_tuned(trial: Trial) -> Array:
    """With what ours has: coarse voxels, as many points, and only those of the brain."""
    fixed = coarsened(trial.fixed, 2.0)
    moving = coarsened(trial.moving, 2.0)
    brain = sitk.BinaryDilate(Grid.of(fixed).image(trial.brain.on(Grid.of(fixed))), (2, 2, 2))
    shrinks = [4, 2, 1]
    shares = [min(1.0, _SAMPLES * shrink**3 / int(voxels(brain).sum())) for shrink in shrinks]
    method = _mutual_information(fixed, moving, bins=32)
    method.SetMetricFixedMask(brain)
    method.SetMetricSamplingPercentagePerLevel(shares, 1)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.02, 100, 0.5, 1e-8)
    method.SetShrinkFactorsPerLevel(shrinks)
    method.SetSmoothingSigmasPerLevel([4, 2, 1])
    return _correction(method.Execute(fixed, moving))


def stock_registration(fixed: sitk.Image, moving: sitk.Image) -> sitk.Transform:
    """The usual script: levels 4/2/1, with 1 % of the voxels."""
    method = _mutual_information(fixed, moving, bins=50)
    method.SetMetricSamplingPercentage(0.01, 1)
    method.SetOptimizerAsGradientDescent(1.0, 100, 1e-6, 10)
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    return method.Execute(fixed, moving)


def _mutual_information(
    fixed: sitk.Image, moving: sitk.Image, *, bins: int
) -> sitk.ImageRegistrationMethod:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(bins)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetOptimizerScalesFromPhysicalShift()
    centres = sitk.CenteredTransformInitializerFilter.GEOMETRY
    method.SetInitialTransform(
        sitk.CenteredTransformInitializer(fixed, moving, sitk.Euler3DTransform(), centres)
    )
    return method


def _correction(transform: sitk.Transform) -> Array:
    """SimpleITK's transform takes fixed points to moving ones; a correction goes the other way."""
    origin = np.array(transform.TransformPoint((0, 0, 0)))
    matrix = np.eye(4)
    matrix[:3, :3] = np.transpose([transform.TransformPoint(axis) - origin for axis in np.eye(3)])
    matrix[:3, 3] = origin
    return np.linalg.inv(matrix)


def trials(study: Path, rng: np.random.Generator) -> Iterator[Trial]:
    """Each series by each move, scanned again in its old field of view; half in thick slices."""
    fixed = upright(sitk.ReadImage(study / "t1c.nii.gz", sitk.sitkFloat32))
    brain = find_brain(fixed)
    for name in SERIES:
        if not (path := study / f"{name}.nii.gz").exists():
            continue
        image = upright(sitk.ReadImage(path, sitk.sitkFloat32))
        grid = Grid.of(image)
        for size in MOVES:
            misplacement = _random_motion(rng, size, about_mm=brain.points_mm().mean(axis=0))
            moving = grid.image(resample(grid.moved(misplacement).image(voxels(image)), grid))
            if rng.random() < 0.5:
                slab = max(1, round(_THICK_SLICE_MM / grid.spacing_mm[2]))
                moving = sitk.BinShrink(moving, (1, 1, slab))
            yield Trial(fixed, brain, moving, misplacement)


def _random_motion(rng: np.random.Generator, size: float, *, about_mm: Array) -> Array:
    degrees, shift_mm = (size * v / np.linalg.norm(v) for v in rng.normal(size=(2, 3)))
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = about_mm + shift_mm - matrix[:3, :3] @ about_mm
    return matrix


ENGINES: dict[str, Callable[[Trial], Array]] = {
    "ours": ours,
    "SimpleITK, tuned": simpleitk_tuned,
    "SimpleITK, stock": simpleitk_stock,
}


def compare(title: str, studies: list[Path]) -> None:
    rng = np.random.default_rng(0)
    errors_mm = defaultdict(list)
    cpu_s = defaultdict(list)
    for trial in (trial for study in studies for trial in trials(study, rng)):
        for name, engine in ENGINES.items():
            start = time.process_time()
            correction = engine(trial)
            cpu_s[name].append(time.process_time() - start)
            errors_mm[name].append(trial.error_mm(correction))
    print(f"{title}: {len(studies)} patients, {len(cpu_s['ours'])} registrations")
    for name in ENGINES:
        median_mm, p90_mm = np.percentile(errors_mm[name], [50, 90])
        failed = sum(error_mm >= FAILED_FROM_MM for error_mm in errors_mm[name])
        print(
            f"  {name:18} median {median_mm:5.2f} mm, 90th percentile {p90_mm:5.2f} mm, "
            f"{failed:3} failed; {np.mean(cpu_s[name]):5.2f} CPU s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patients", type=int, default=6, metavar="N", help="of each collection")
    arguments = parser.parse_args()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    for title, collection in (("Brains at 1.5 mm", "brains"), ("Heads with skull", "heads")):
        studies = sorted((arguments.data / collection).glob("*/"))
        spread = np.linspace(0, len(studies) - 1, arguments.patients).astype(int)
        compare(title, [studies[number] for number in spread])
    full_resolution = ("TCGA-06-0185", "UCSF-PDGM-004")
    compare("Brains at 1 mm", [arguments.data / "studies" / name for name in full_resolution])


if __name__ == "__main__":
    main()
