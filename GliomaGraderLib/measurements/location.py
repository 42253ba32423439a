"""Where in the brain a region lies."""

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask
from GliomaGraderLib.core.measurements import Reach
from GliomaGraderLib.networks.anatomy import Anatomy
from GliomaGraderLib.networks.inputs import STRUCTURES

LOBES = tuple(name for name in STRUCTURES if name not in ("callosum", "ventricle"))
_ONE_SIDED_FRACTION = 0.85  # a mass pushes the midline over, so some always lies beyond it
_MOST_POINTS = 4000  # enough for a share to within 0.01
# Each is a pair: a region is clear of the structure below the first, and in it from the second.
# Between them lies the error of anatomy that is named at 3 mm, in a brain that a mass displaces.
_IN_DEEP_NUCLEI_ML = (0.5, 5.0)
_IN_CALLOSUM_ML = (0.2, 3.0)
_ACROSS_ML = (0.5, 1.0)  # across at all, and well across
_WELL_ACROSS_MM = 6.0
_ON_VENTRICLE_MM = 0.5
_ON_VENTRICLE_ML = 0.5  # less is the blur of the ventricle's edge
_CLEAR_OF_VENTRICLE_MM = 6.0


def sample_mm(mask: Mask, grid: Grid) -> Array:
    """Points spread evenly through a region."""
    numbers = np.flatnonzero(mask)
    if len(numbers) > _MOST_POINTS:
        numbers = numbers[np.linspace(0, len(numbers) - 1, _MOST_POINTS).astype(int)]
    return grid.points_mm(np.transpose(np.unravel_index(numbers, mask.shape)))


def side(points_mm: Array, anatomy: Anatomy) -> str | None:
    """The patient's left, right or both."""
    if len(points_mm) == 0:
        return None
    left = anatomy.is_left(points_mm).mean()
    if max(left, 1 - left) < _ONE_SIDED_FRACTION:
        return "both"
    return "left" if left > 0.5 else "right"


def lobe_shares(points_mm: Array, anatomy: Anatomy) -> dict[str, float]:
    """The callosum counts as deep, and a ventricle as the structure that bulges into it."""
    logits = anatomy.structure_logits(points_mm)
    logits[STRUCTURES.index("ventricle")] = -np.inf
    counts = np.bincount(logits.argmax(axis=0), minlength=len(STRUCTURES))
    shares = dict(zip(STRUCTURES, counts / len(points_mm), strict=True))
    shares["deep"] += shares["callosum"]
    return {name: round(float(shares[name]), 3) for name in LOBES}


def reach(mask: Mask, grid: Grid, anatomy: Anatomy) -> Reach:
    points_mm = sample_mm(mask, grid)
    point_ml = np.count_nonzero(mask) * grid.voxel_ml / len(points_mm)
    structures = anatomy.structure_logits(points_mm).argmax(axis=0)

    def lies_in(structure: str, limits_ml: tuple[float, float]) -> bool | None:
        inside_ml = np.count_nonzero(structures == STRUCTURES.index(structure)) * point_ml
        return _called(no=inside_ml < limits_ml[0], yes=inside_ml >= limits_ml[1])

    def across_ml(margin_mm: float) -> float:
        return float(np.count_nonzero(across_mm > margin_mm) * point_ml)

    gaps_mm = anatomy.ventricle_distance_mm(points_mm)
    left_mm = anatomy.left_of_midline_mm(points_mm)
    across_mm = -left_mm if np.median(left_mm) > 0 else left_mm
    meets_midline = (np.abs(left_mm) < _WELL_ACROSS_MM / 2).any()  # two lesions may flank it
    return {
        "deep_nuclei": lies_in("deep", _IN_DEEP_NUCLEI_ML),
        "callosum": lies_in("callosum", _IN_CALLOSUM_ML),
        "ventricle": _called(
            no=gaps_mm.min() > _CLEAR_OF_VENTRICLE_MM,
            yes=np.count_nonzero(gaps_mm <= _ON_VENTRICLE_MM) * point_ml >= _ON_VENTRICLE_ML,
        ),
        "across_midline": _called(
            no=across_ml(0) < _ACROSS_ML[0] or not meets_midline,
            yes=across_ml(_WELL_ACROSS_MM) >= _ACROSS_ML[1],
        ),
    }


def _called(*, no: object, yes: object) -> bool | None:
    return False if no else True if yes else None
