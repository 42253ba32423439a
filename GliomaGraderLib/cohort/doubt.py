"""How much a case's outline needs a look: a rank from 0 to 1, and no probability."""

import math
from collections.abc import Iterator
from typing import Any

from scipy.special import expit

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import Conclusion, Origin
from GliomaGraderLib.grading.examination import Examination
from GliomaGraderLib.networks.tumour import CERTAIN_LOGIT, WHOLE, TumourMap

# In the order of how likely a look is to change what the user is told.
_REFUSED_OUTLINE = 1.0
_DISPUTE = 0.8
_FAINT_ENHANCEMENT = 0.4
_SEVERAL_LESIONS = 0.3
_UNCERTAIN_GRADE = 0.2
_EACH_WARNING = 0.05
_FAINT_ML = 1.0  # within the network's own error, and enough to move the grade
_NOTED_SHORTFALL = 0.2  # of a Dice of 1


def doubt_columns(result: Result, examination: Examination, dice: float | None) -> dict[str, Any]:
    """`dice` is that of a given outline with the automatic one."""
    doubts = sorted(_doubts(result, examination, dice), key=lambda doubt: -doubt[0])
    return {
        "doubt": round(1 - math.prod(1 - weight for weight, _ in doubts), 3),
        "why_doubtful": " ".join(why for _, why in doubts if why) or None,
    }


def expected_dice(found: TumourMap) -> float:
    """Of the whole tumour, if the network's probabilities are taken at their word."""
    logits = found.logits[WHOLE]
    probabilities = expit(logits) * (logits > -CERTAIN_LOGIT)
    outline = found.lesions > 0
    return float(2 * probabilities[outline].sum() / max(probabilities.sum() + outline.sum(), 1))


def _doubts(
    result: Result, examination: Examination, dice: float | None
) -> Iterator[tuple[float, str]]:
    case = examination.case
    if case is None or not examination.roi_is_sound():
        yield _REFUSED_OUTLINE, result.reason or ""
        return
    if case.segmentation.reviewed:
        return
    if result.disputed_centre_mm:
        yield _DISPUTE, "The images disagree with the outline about enhancement."
    if 0 < (enhancing_ml := result.regions["enhancing"]["volume_ml"] or 0) < _FAINT_ML:
        yield _FAINT_ENHANCEMENT, f"Only {enhancing_ml:.1f} mL is marked as enhancing."
    if (lesions := result.regions["whole"]["lesions"] or 0) > 1:
        yield _SEVERAL_LESIONS, f"It has {lesions} separate lesions."
    if result.grade and result.grade.get("conclusion") == Conclusion.UNCERTAIN:
        yield _UNCERTAIN_GRADE, "The grade is uncertain."
    if dice is not None:
        yield _shortfall(dice, f"The automatic outline differs from yours (Dice {dice:.2f}).")
    elif case.segmentation.origin == Origin.AUTOMATIC and (found := examination.evidence.tumour):
        yield _shortfall(expected_dice(found), "The network is unsure of the tumour's edge.")
    yield from ((_EACH_WARNING, "") for _ in result.warnings)


def _shortfall(dice: float, why: str) -> tuple[float, str]:
    return 1 - dice, why if 1 - dice > _NOTED_SHORTFALL else ""
