"""Feature sets: what each kind of model is told about a case.

A `Sample` depends on one patient only, so it can be cached. What is learned from a cohort goes
into `Settings`, inside the training fold, and is stored in the model's card.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded, resample
from GliomaGraderLib.measurements.case import Case

Settings = Mapping[str, Any]
Columns = dict[str, Array]

_FEWEST_VOXELS = 8  # a cube of two, the least that has neighbours in every direction
_SMALLEST_CORE_ML = 0.5  # a smaller core has too few voxels for texture


@dataclass(frozen=True)
class Sample:
    columns: Columns = field(default_factory=dict)  # one row, or one for each slice
    arrays: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class FeatureSet:
    measure: Callable[[Case, Settings], Sample]
    required_series: tuple[str, ...]
    learn: Callable[[Sequence[Sample]], dict[str, Any]] = lambda samples: {}
    finish: Callable[[Sample, Settings], Columns] = lambda sample, settings: sample.columns
    needs_enhancement: bool = True
    # Settings that follow from which inputs all patients have, and so are the same in every fold.
    available: Callable[[Sequence[Sample]], dict[str, Any]] = lambda samples: {}
    # The settings of a new model. A stored one is given those of its card instead.
    current: Settings = field(default_factory=dict)

    def sample(self, case: Case, settings: Settings) -> Sample:
        sample = self.measure(case, settings)
        if "pyradiomics" not in settings:
            return sample
        rows = len(next(iter(sample.columns.values()), [0]))
        added = one_row(_pyradiomics(case, settings["pyradiomics"]))
        return Sample(
            sample.columns | {n: np.repeat(v, rows) for n, v in added.items()}, sample.arrays
        )

    def of(self, case: Case, settings: Settings) -> Columns:
        """For a case on its own, which then stands in for the cohort."""
        sample = self.sample(case, {**self.current, **settings})
        return self.finish(sample, self.available([sample]) | self.learn([sample]))


def one_row(values: Mapping[str, float | None]) -> Columns:
    return {name: np.array([value], float) for name, value in values.items() if value is not None}


def mask_on(case: Case, mask: Mask, grid: Grid) -> Mask:
    """A mask of the case on a coarser grid, where it keeps at least a few voxels."""
    share = resample(case.segmentation.grid.image(mask), grid)
    return share >= 0.5 if np.count_nonzero(share >= 0.5) >= _FEWEST_VOXELS else share > 0


def tumour_without_oedema(case: Case) -> Mask:
    """The core; or all of a tumour that has next to none."""
    core = case.masks.get("core", case.masks["whole"])
    return core if case.segmentation.ml(core) >= _SMALLEST_CORE_ML else case.masks["whole"]


def _pyradiomics(case: Case, parameters: str) -> dict[str, float]:
    from GliomaGraderLib.features import pyradiomics

    features: dict[str, float] = {}
    for name, image in case.aligned.images.items():
        if name != "dynamic":
            grid = Grid.of(image)
            mask = grid.image(regridded(case.masks["whole"], case.segmentation.grid, grid))
            found = pyradiomics.extract(image, mask, parameters)
            features |= {f"{name}_pyradiomics_{key}": value for key, value in found.items()}
    return features
