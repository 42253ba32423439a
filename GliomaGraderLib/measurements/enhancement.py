"""Enhancement between the T1 and the T1c, and wash-in from a dynamic series."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, coarsened, resample
from GliomaGraderLib.core.measurements import WashIn
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter

_MIN_COVERAGE = 0.8  # of a region, by both series; a smaller part does not stand for it
_OTHER_SEQUENCE_THICKNESS = 1.5  # slices this many times thicker come from another protocol
_DARKEST_TISSUE = 0.2  # of white matter; below it a ratio is noise


def relative_enhancement(t1: Array, t1c: Array, white: WhiteMatter) -> float | None:
    """(T1c / white matter) / (T1 / white matter) - 1, on the means of a region's voxels."""
    scanned = np.isfinite(t1 + t1c)
    if (
        not scanned.any()
        or scanned.mean() < _MIN_COVERAGE
        or not {"t1", "t1c"} <= set(white.levels)
    ):
        return None
    before = t1[scanned].mean(dtype=float) / white.levels["t1"]
    after = t1c[scanned].mean(dtype=float) / white.levels["t1c"]
    return float(after / before - 1) if before > 0 else None


def wash_in(signal: Sequence[float], times_s: Sequence[float]) -> WashIn | None:
    """The curve relative to the first frame, and its steepest rise between two frames."""
    if not np.isfinite(signal).all() or signal[0] <= 0:
        return None
    curve = np.asarray(signal) / signal[0] - 1
    return {
        "slope_per_s": round(float((np.diff(curve) / np.diff(times_s)).max()), 6),
        "times_s": list(times_s),
        "relative": curve.round(4).tolist(),
    }


def gain_of(white: WhiteMatter) -> float | None:
    """White matter on the T1c over white matter on the T1."""
    return white.levels["t1c"] / white.levels["t1"] if {"t1", "t1c"} <= set(white.levels) else None


def enhancement_map(
    aligned: AlignedStudy, white: WhiteMatter, *, finest_mm: float = 0
) -> sitk.Image:
    """Relative enhancement voxel by voxel, within the brain. `white` must have a gain."""
    t1, t1c = (coarsened(aligned.images[name], finest_mm) for name in ("t1", "t1c"))
    whole = Grid.of(t1c)
    grid = whole.cropped(whole.box_around(aligned.working_grid.corners_mm()))
    before = resample(t1, grid) / white.levels["t1"]
    after = resample(t1c, grid) / white.levels["t1c"]
    valid = aligned.brain.on(grid) & (before > _DARKEST_TISSUE)
    return grid.image(np.divide(after - before, before, out=np.zeros_like(after), where=valid))


def sequences_differ(aligned: AlignedStudy) -> str | None:
    before, after = (aligned.study.series[name] for name in ("t1", "t1c"))
    sequences = [series.acquisition.sequence for series in (before, after)]
    if all(sequences):
        return " against ".join(map(str, sequences)) if sequences[0] != sequences[1] else None
    slices_mm = [max(series.image.GetSpacing()) for series in (before, after)]
    if max(slices_mm) > _OTHER_SEQUENCE_THICKNESS * min(slices_mm):
        return f"{slices_mm[0]:.1f} against {slices_mm[1]:.1f} mm slices"
    return None
