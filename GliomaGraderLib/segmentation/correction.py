"""Putting right the roles of drawn segments where the images settle what they are.

A segment's name or label value is a claim. The outlines themselves are never changed.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Mask, regridded
from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import (
    CORE_LABEL,
    ENHANCING_LABEL,
    OEDEMA_LABEL,
    Segmentation,
)

_MOSTLY = 0.5
_NOTABLE_ML = 1.0  # less is within the error of the images' own opinion
# Oedema surrounds the core. A "core" whose mean depth is less than this of the oedema's does not.
_INSIDE_OUT = 0.7


def corrected(drawn: Segmentation, evidence: Evidence, *, guessed: bool) -> Segmentation:
    """`guessed` roles were inferred from label values, and so are open to more doubt."""
    labels = regridded(drawn.labels, drawn.grid, evidence.grid)
    claimed = labels == ENHANCING_LABEL
    # With no enhancing label, a core is expected to hold enhancement, which is looked for later.
    suspects = (CORE_LABEL, OEDEMA_LABEL) if claimed.any() else (OEDEMA_LABEL,) if guessed else ()
    for value in suspects:
        if _is_the_enhancement(labels == value, claimed, labels > 0, evidence):
            return _with_enhancing_label(drawn, labels, value)
    if _does_not_enhance(claimed, evidence):
        note = (
            "What was marked as enhancing mostly does not enhance, so the ROI was taken as one "
            "outline of the tumour. Please check."
        )
        outline = drawn.outline * np.uint8(CORE_LABEL)
        return Segmentation(drawn.grid, outline, Origin.CORRECTED, False, False, notes=(note,))
    if guessed and _is_inside_out(labels, CORE_LABEL, OEDEMA_LABEL):
        note = "The mask's core lies around its oedema, so the two were exchanged. Please check."
        exchanged = _relabelled(drawn.labels, {CORE_LABEL: OEDEMA_LABEL, OEDEMA_LABEL: CORE_LABEL})
        return replace(drawn, labels=exchanged, origin=Origin.CORRECTED, notes=(note,))
    return drawn


def _does_not_enhance(claimed: Mask, evidence: Evidence) -> bool:
    if evidence.subtraction is None or not claimed.any():
        return False
    seen = evidence.subtraction.possible | ndimage.binary_dilation(evidence.network_enhancement)
    return evidence.ml(claimed & ~seen) > max(_NOTABLE_ML, _MOSTLY * evidence.ml(claimed))


def _is_the_enhancement(part: Mask, claimed: Mask, outline: Mask, evidence: Evidence) -> bool:
    """Whether the part mostly enhances, holds most of what does, and outshines what is claimed."""
    if evidence.subtraction is None:
        return False
    seen = (evidence.subtraction.likely | evidence.network_enhancement) & outline
    if evidence.ml(part & seen) <= _MOSTLY * max(evidence.ml(part), evidence.ml(seen)):
        return False
    t1c = evidence.series["t1c"].values
    return not claimed.any() or bool(np.median(t1c[part]) > np.median(t1c[claimed]))


def _with_enhancing_label(drawn: Segmentation, working: Array, enhancing: int) -> Segmentation:
    others = [value for value in np.unique(working).tolist() if value not in (0, enhancing)]
    if len(others) == 2 and _is_inside_out(working, *others):
        others.reverse()
    roles = dict(zip(others, (CORE_LABEL, OEDEMA_LABEL), strict=False))
    labels = _relabelled(drawn.labels, roles | {enhancing: ENHANCING_LABEL})
    note = (
        "The mask's labels did not mean what was assumed: another of them is the one that "
        "enhances, and the roles were given anew from the images. Please check."
    )
    return Segmentation(
        drawn.grid, labels, Origin.CORRECTED, core_known=len(others) == 2, notes=(note,)
    )


def _is_inside_out(labels: Array, inner: int, outer: int) -> bool:
    if not ((labels == inner).any() and (labels == outer).any()):
        return False
    # Some schemes leave necrosis out, and its hole is no outside.
    depth = ndimage.distance_transform_cdt(ndimage.binary_fill_holes(labels > 0))
    return bool(depth[labels == inner].mean() < _INSIDE_OUT * depth[labels == outer].mean())


def _relabelled(labels: Array, changes: dict[int, int]) -> Array:
    table = np.array([changes.get(value, value) for value in range(ENHANCING_LABEL + 1)], np.uint8)
    return np.asarray(table[labels])
