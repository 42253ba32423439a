"""T2-FLAIR mismatch: tumour that is far brighter on the T2 than on the FLAIR."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Mask, resample
from GliomaGraderLib.measurements.opposite_hemisphere import OppositeHemisphere
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation

MISMATCH_RATIO = 1.5  # T2 over FLAIR, each over the opposite hemisphere
_LEAST_SCANNED = 0.9  # of the tumour, by both series
_PAIR = ("t2", "flair")


@dataclass(frozen=True, eq=False)
class Mismatch:
    mask: Mask  # on the segmentation's grid
    fraction: float  # of the tumour that does not enhance
    levels: list[float]  # of the T2 and the FLAIR in the opposite hemisphere

    def map(self, aligned: AlignedStudy) -> sitk.Image:
        """The ratio within the brain."""
        t2, flair = (np.nan_to_num(aligned.working(name)) for name in _PAIR)
        return aligned.working_grid.image(_ratio(t2, flair, self.levels) * aligned.working_brain)


def mismatch_of(
    segmentation: Segmentation, evidence: Evidence, opposite: OppositeHemisphere
) -> Mismatch | None:
    """Only where the tumour is known hardly to enhance: necrosis has the same signal."""
    review = evidence.review
    if segmentation.has_enhancing_mass or not segmentation.enhancement_known:
        return None
    if not set(_PAIR) <= set(review.usable) - set(review.without_true_zero):
        return None
    levels = [level for name in _PAIR if (level := opposite.level(name))]
    region = segmentation.outline & ~segmentation.enhancing
    t2, flair = (resample(evidence.aligned.images[name], segmentation.grid) for name in _PAIR)
    scanned = region & (t2 > 0) & (flair > 0)
    if len(levels) < len(_PAIR) or scanned.sum() <= _LEAST_SCANNED * region.sum():
        return None
    if (evidence.ventricle_level("t2") or 0) < MISMATCH_RATIO * levels[0]:
        return None  # not even fluid is that bright: a proton-density image
    mask = scanned & (_ratio(t2, flair, levels) > MISMATCH_RATIO)
    return Mismatch(mask, round(float(mask.sum() / scanned.sum()), 3), levels)


def _ratio(t2: Array, flair: Array, levels: list[float]) -> Array:
    scaled_t2 = t2 * np.float32(levels[1] / levels[0])
    return np.asarray(np.divide(scaled_t2, flair, out=np.zeros_like(t2), where=flair > 0))
