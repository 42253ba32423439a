"""The automatic outline and its grade, beside the outline that the user gave."""

from dataclasses import replace
from typing import Any

import numpy as np

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.geometry import Mask, regridded
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import TUMOUR_ROLES, Origin, Role
from GliomaGraderLib.grading.examination import Examination, Examiner
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.reporting.rows import prediction_row
from GliomaGraderLib.segmentation.parts import Segmentation

_ROLES = {
    "whole": TUMOUR_ROLES,
    "core": (Role.ENHANCING, Role.NON_ENHANCING),
    "enhancing": (Role.ENHANCING,),
}


def dice(found: Mask, truth: Mask) -> float:
    """1 if both are empty, as in BraTS."""
    total = found.sum() + truth.sum()
    return float(2 * (found & truth).sum() / total) if total else 1.0


def compared_with_automatic(
    examiner: Examiner, given: Examination, grader: Grader
) -> tuple[dict[str, Any], Result | None]:
    """Columns for a table, and the automatic result; neither if there is nothing to compare."""
    if given.drawing is None or given.case is None or given.evidence.tumour is None:
        return {}, None
    if given.case.segmentation.origin == Origin.AUTOMATIC:
        return {}, None
    automatic = examiner.examine(replace(given.options, mask=None, labels=None, ignore_mask=True))
    result = grader.grade(automatic)
    overlaps = _overlaps(given.drawing, automatic.case.segmentation if automatic.case else None)
    said = {"status": result.status, **prediction_row(result.grade, result.idh)}
    return overlaps | {f"automatic_{name}": value for name, value in said.items()}, result


def _overlaps(drawing: Drawing, found: Segmentation | None) -> dict[str, float]:
    """With what was drawn, before any of it was completed; of the regions that both tell apart."""
    drawn = drawing.tumour_parts()
    regions = ["whole"]
    if not drawn[Role.TUMOUR].any() and (found is None or found.enhancement_known):
        states_enhancement = drawing.names_enhancement or drawing.began_complete
        regions += ["core"] * bool(drawn[Role.OEDEMA].any())
        regions += ["enhancing"] * bool(states_enhancement or drawn[Role.ENHANCING].any())
    corners_mm = np.concatenate([each.grid.corners_mm() for each in (drawing, found) if each])
    grid = drawing.grid.covering(corners_mm)
    theirs = {role: regridded(mask, drawing.grid, grid) for role, mask in drawn.items()}
    ours = found.on(grid).parts if found else {}

    def union(parts: dict[Role, Mask], region: str) -> Mask:
        masks = [mask for role, mask in parts.items() if role in _ROLES[region]]
        return np.asarray(np.logical_or.reduce([np.zeros(grid.shape, bool), *masks]))

    return {f"dice_{r}": round(dice(union(ours, r), union(theirs, r)), 3) for r in regions}
