"""A synthetic study with known answers, for the demo and for tests. It is not a patient.

The brain is an average of 40 patients' normal tissue. The tumour is drawn into it.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, labelled_parts, resample

B_VALUES = (0, 500, 1000)
INTERVAL_S = 300.0
AGE_YEARS = 62
AVERAGE_BRAIN = Path(__file__).with_name("average_brain.npz")
AVERAGE_WHITE_MATTER = 80  # the stored value of white matter, in every series
# It was averaged at 1.5 mm in the shape of a template, which is larger than real brains.
_AVERAGE_SPACING_MM = 1.38
_LEFT_FRONTAL_MM = (27, -16, 26)
_OEDEMA_MM = (3, 11)  # all around the mass, and along white matter
_T1C_GAIN = 1.7
# A smaller rise in the average is the difference between two sequences, not a vessel.
_SMALLEST_NORMAL_RISE = 0.08
_WHITE_FROM = 0.93  # of white matter's signal on T1
_FLUID_ADC = 3000


@dataclass(frozen=True)
class Tissue:
    t1: float
    enhancement: float
    flair: float
    t2: float
    adc: float


TISSUES = {
    "white": Tissue(600, 0, 300, 400, 750),
    "oedema": Tissue(470, 0, 540, 800, 1500),
    "enhancing": Tissue(450, 0.9, 480, 650, 950),
    "necrosis": Tissue(320, 0, 420, 1100, 2100),
}
_LABELS = {"necrosis": 1, "oedema": 2, "enhancing": 3}


def synthetic_study(
    *,
    spacing_mm: float = 1.5,
    noise: float = 0.015,
    seed: int = 0,
    core_radius_mm: float = 17,
    centre_mm: tuple[float, ...] = _LEFT_FRONTAL_MM,
) -> dict[str, Any]:
    """Keywords for `grade`: a ring-enhancing mass with oedema, and its true mask."""
    grid, brain, normal = _normal_brain(spacing_mm)
    maps = {name: values.copy() for name, values in normal.items()}
    labels = np.zeros(grid.shape, np.uint8)
    white = normal["t1"] > _WHITE_FROM * TISSUES["white"].t1
    for tissue, inside in _tumour(grid, brain, white, centre_mm, core_radius_mm).items():
        labels[inside] = _LABELS[tissue]
        for name, values in maps.items():
            values[inside] = getattr(TISSUES[tissue], name)
    rng = np.random.default_rng(seed)

    def scan(signal: Array) -> sitk.Image:
        speckle = 1 + noise * rng.standard_normal(grid.shape, np.float32)
        return grid.image((signal * brain * speckle).astype(np.float32))

    return {
        "t1": scan(maps["t1"]),
        "t1c": scan(_T1C_GAIN * maps["t1"] * (1 + maps["enhancement"])),
        "flair": scan(maps["flair"]),
        "dwi": [scan(maps["t2"] * np.exp(-b * maps["adc"] * 1e-6)) for b in B_VALUES],
        "b_values": B_VALUES,
        "mask": grid.image(labels),
        "labels": "brats2023",
        "interval": INTERVAL_S,
        "age": AGE_YEARS,
        "id": "synthetic demo (not a patient)",
    }


def without_mask(study: dict[str, Any]) -> dict[str, Any]:
    """The same study, for the automatic job."""
    return {name: value for name, value in study.items() if name not in ("mask", "labels")}


@lru_cache(maxsize=1)
def _normal_brain(spacing_mm: float) -> tuple[Grid, Mask, dict[str, Array]]:
    """The grid, the brain, and a map for each field of `Tissue`."""
    with np.load(AVERAGE_BRAIN) as stored:
        average = {name: stored[name] for name in ("t1", "t1c", "t2", "flair")}
        origin_mm = tuple(stored["origin_mm"] * _AVERAGE_SPACING_MM / 1.5)
    source = Grid(average["t1"].shape[::-1], (_AVERAGE_SPACING_MM,) * 3, origin_mm)
    grid = Grid.around(source.corners_mm(), spacing_mm)
    share = resample(source.image(average["t1"] > 0), grid)
    t1, t1c, t2, flair = (
        resample(source.image(values), grid) / share.clip(min=0.5) / AVERAGE_WHITE_MATTER
        for values in average.values()
    )
    white = TISSUES["white"]
    rise = (t1c - t1 - _SMALLEST_NORMAL_RISE).clip(min=0)
    maps = {
        "t1": white.t1 * t1,
        "enhancement": rise / t1.clip(min=0.1),
        "flair": white.flair * flair,
        "t2": white.t2 * t2,
        # Water moves the more freely, the brighter the tissue is on T2.
        "adc": np.interp(t2, (1.15, 1.6, 2.8), (white.adc, 950, _FLUID_ADC)),
    }
    return grid, share > 0.5, maps


def _tumour(
    grid: Grid, brain: Mask, white: Mask, centre_mm: tuple[float, ...], core_radius_mm: float
) -> dict[str, Mask]:
    """From the outside in."""
    points_mm = grid.points_mm(np.moveaxis(np.indices(grid.shape), 0, -1)).astype(np.float32)
    x, y, z = np.moveaxis(points_mm, -1, 0)
    lobules = np.sin(x / 5) * np.sin(y / 6) + 0.7 * np.sin(z / 5 + y / 9)
    from_centre_mm = np.linalg.norm((points_mm - centre_mm) / (0.9, 1.15, 0.95), axis=-1)
    deep = ndimage.binary_erosion(brain)
    reach_mm = core_radius_mm + np.where(white, _OEDEMA_MM[1] - 2 * lobules, _OEDEMA_MM[0])
    around = (from_centre_mm + lobules < reach_mm) & deep
    parts, sizes = labelled_parts(around)
    return {
        "oedema": parts == sizes.argmax(),
        "enhancing": (from_centre_mm + lobules < core_radius_mm) & deep,
        "necrosis": (from_centre_mm - lobules < 0.6 * core_radius_mm) & deep,
    }
