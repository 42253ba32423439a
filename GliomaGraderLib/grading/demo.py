"""A synthetic study with known answers, for the demo and for tests. It is not a patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.vocabulary import LABELS, Role

B_VALUES = (0, 500, 1000)
INTERVAL_S = 300.0
AGE_YEARS = 62
_RADII_MM = np.array([68.0, 84.0, 60.0])
_TUMOUR_MM = np.array([30.0, -18.0, 14.0])  # left frontal
_T1C_GAIN = 1.7


@dataclass(frozen=True)
class Tissue:
    t1: float
    enhancement: float
    flair: float
    t2: float
    adc: float


TISSUES = {
    "air": Tissue(0, 0, 0, 0, 0),
    "grey": Tissue(420, 0, 380, 520, 900),
    "white": Tissue(600, 0, 300, 400, 750),
    "fluid": Tissue(150, 0, 60, 1400, 3000),
    "oedema": Tissue(440, 0, 620, 850, 1500),
    "enhancing": Tissue(450, 0.9, 520, 650, 950),
    "necrosis": Tissue(300, 0, 450, 1200, 2100),
}


def synthetic_study(
    *, spacing_mm: float = 1.5, noise: float = 0.015, seed: int = 0, core_radius_mm: float = 17
) -> dict[str, Any]:
    """Keywords for `grade`: a ring-enhancing mass with oedema, in a schematic brain."""
    grid = Grid.around(np.stack([-_RADII_MM - 8, _RADII_MM + 8]), spacing_mm)
    points_mm = grid.points_mm(np.moveaxis(np.indices(grid.shape), 0, -1)).astype(np.float32)
    x, y, z = np.moveaxis(points_mm, -1, 0)
    depth = np.linalg.norm(points_mm / _RADII_MM, axis=-1)
    folds = 0.04 * np.sin(x / 4) * np.sin(y / 5) + 0.03 * np.sin(z / 4 + y / 9)
    from_tumour_mm = np.linalg.norm((points_mm - _TUMOUR_MM) / (1, 1.15, 0.9), axis=-1)
    shapes = {
        "grey": depth < 1,
        "white": depth + folds < 0.86,
        "fluid": ((np.abs(x) - 8) / 5) ** 2 + ((y - 8) / 28) ** 2 + ((z - 4) / 9) ** 2 < 1,
        "oedema": (from_tumour_mm + 50 * folds < core_radius_mm + 8) & (depth < 0.97),
        "enhancing": from_tumour_mm < core_radius_mm,
        "necrosis": from_tumour_mm < 0.6 * core_radius_mm,
    }
    kinds = np.zeros(grid.shape, np.uint8)
    for name, shape in shapes.items():
        kinds[shape] = list(TISSUES).index(name)
    rng = np.random.default_rng(seed)

    def scan(signals: list[float]) -> sitk.Image:
        speckle = 1 + noise * rng.standard_normal(grid.shape, np.float32)
        return grid.image(np.array(signals, np.float32)[kinds] * speckle)

    tissues = TISSUES.values()
    roles = {"necrosis": Role.NON_ENHANCING, "oedema": Role.OEDEMA, "enhancing": Role.ENHANCING}
    labels = np.array([LABELS[roles[name]] if name in roles else 0 for name in TISSUES], np.uint8)
    return {
        "t1": scan([t.t1 for t in tissues]),
        "t1c": scan([_T1C_GAIN * t.t1 * (1 + t.enhancement) for t in tissues]),
        "flair": scan([t.flair for t in tissues]),
        "dwi": [scan([t.t2 * np.exp(-b * t.adc * 1e-6) for t in tissues]) for b in B_VALUES],
        "b_values": B_VALUES,
        "mask": grid.image(labels[kinds]),
        "labels": "brats2023",
        "interval": INTERVAL_S,
        "age": AGE_YEARS,
        "id": "synthetic demo (not a patient)",
    }
