"""Each patient on the tumour network's grid, prepared once and then mapped from disk."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, resample
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.networks.inputs import NETWORK_SERIES, Scaled
from tools.networks.patients import Patient

# The channels of a volume, after the four series.
BRAIN, WHOLE, CORE, ENHANCING = range(4, 8)
REGIONS = slice(WHOLE, ENHANCING + 1)
_POINT_STEP = 7


@dataclass(frozen=True, eq=False)
class Example:
    patient: Patient
    volume: Array  # each series over its white matter, the blurred brain, and the regions
    anatomy: Array
    levels: dict[str, list[float]]  # the median and spread of each series that the patient has

    def series(self, patch: Array) -> dict[str, Scaled]:
        """The series of a patch that was cut from `volume`."""
        return {
            name: Scaled(patch[NETWORK_SERIES.index(name)], median, spread)
            for name, (median, spread) in self.levels.items()
        }

    @cached_property
    def brain_voxels(self) -> Array:
        return _some_voxels(self.volume[BRAIN] > 0.5)

    @cached_property
    def tumour_voxels(self) -> Array:
        return _some_voxels(self.volume[WHOLE] > 0.5)

    @cached_property
    def enhancing_voxels(self) -> Array:
        return _some_voxels(self.volume[ENHANCING] > 0.5)

    @cached_property
    def decoy_voxels(self) -> Array:
        """Away from the tumour, and yet bright on FLAIR."""
        brain = self.volume[BRAIN] > 0.5
        near_tumour = ndimage.maximum_filter(self.volume[WHOLE] > 0.5, 13)
        flair = np.where(brain & ~near_tumour, self.volume[NETWORK_SERIES.index("flair")], 0)
        return _some_voxels(flair > np.percentile(flair[brain], 99.5))

    def structure_voxels(self, number: int) -> Array:
        sided = self.anatomy[::3, ::3, ::3]
        inside = np.isin(sided, (number, number + len(inputs.STRUCTURES)))
        return 3 * np.argwhere(inside & (self.volume[BRAIN, ::3, ::3, ::3] > 0.9))


def _some_voxels(mask: Array) -> Array:
    return np.argwhere(mask)[::_POINT_STEP].astype(np.int16)


def load_example(patient: Patient, work: Path) -> Example:
    folder = work / "examples" / patient.key
    if not (folder / "levels.json").exists():
        _prepare(patient, work, folder)
    return Example(
        patient,
        np.load(folder / "volume.npy", mmap_mode="c"),
        np.load(folder / "anatomy.npy", mmap_mode="c"),
        json.loads((folder / "levels.json").read_text(encoding="utf-8")),
    )


def _prepare(patient: Patient, work: Path, folder: Path) -> None:
    brain_image = patient.brain(work)
    extent = Grid.of(brain_image).points_mm(np.argwhere(sitk.GetArrayViewFromImage(brain_image)))
    grid = Grid.around(extent, inputs.TUMOUR_SPACING_MM, multiple_of=2)
    brain = resample(brain_image, grid) > 0.5
    sampled = {name: resample(image, grid) for name, image in patient.series().items()}
    series = inputs.scaled(sampled, brain)
    volume = np.zeros((ENHANCING + 1, *grid.shape), np.float32)
    for name, one in series.items():
        volume[NETWORK_SERIES.index(name)] = one.values
    volume[BRAIN] = ndimage.gaussian_filter(brain.astype(np.float32), 1.0)
    volume[REGIONS] = patient.regions(grid)
    anatomy = resample(sitk.ReadImage(patient.anatomy_file(work)), grid, nearest=True)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "volume.npy", volume)
    np.save(folder / "anatomy.npy", anatomy)
    levels = {name: [one.median, one.spread] for name, one in series.items()}
    (folder / "levels.json").write_text(json.dumps(levels), encoding="utf-8")
