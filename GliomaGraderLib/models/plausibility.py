"""Which classes a prediction does not rule out."""

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask


def plausible_classes(probabilities: Array, thresholds: list[float], ordered: bool) -> Array:
    """The classes at or above their thresholds and the most probable; grades without gaps."""
    kept = (probabilities >= thresholds) | (
        probabilities == probabilities.max(axis=-1, keepdims=True)
    )
    if ordered:
        kept = (
            np.maximum.accumulate(kept, -1) & np.maximum.accumulate(kept[..., ::-1], -1)[..., ::-1]
        )
    return np.asarray(kept)


def keeping_grade_4(
    plausible: Mask, probabilities: Array, mutant: Array, wildtype_from: float
) -> tuple[Mask, Mask]:
    """Each patient's plausible grades, and whether IDH is a reason for grade 4 to be among them.

    Under WHO 2021 many IDH-wildtype tumours are glioblastomas, however quiet they look.
    """
    predicts_lower_grade = probabilities.argmax(axis=1) < probabilities.shape[1] - 1
    for_idh = predicts_lower_grade & (1 - mutant >= wildtype_from)
    return np.where(for_idh[:, None], np.maximum.accumulate(plausible, 1), plausible), for_idh
