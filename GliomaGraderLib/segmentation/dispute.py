"""Where the images disagree with a segmentation about enhancement, and it is open who is right."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Mask, labelled_parts
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import CORE_LABEL, ENHANCING_LABEL, Segmentation

# A dispute at least doubles or halves the enhancing volume, by more than vessels account for.
_SMALLEST_ML = 0.5


@dataclass(frozen=True, eq=False)
class Dispute:
    rival: Segmentation  # as the images would have it
    images_show_more: bool
    volume_ml: float
    centre_mm: Array  # of the largest patch


def dispute_over(segmentation: Segmentation, evidence: Evidence) -> Dispute | None:
    if evidence.subtraction is None or not segmentation.enhancement_known:
        return None
    grid = segmentation.grid
    marked = evidence.taken_in(segmentation.enhancing, grid)
    marked_ml = evidence.ml(marked)
    possible = evidence.subtraction.possible
    seen = evidence.subtraction.sure | (evidence.network_enhancement & possible)
    unmarked = seen & evidence.taken_in(segmentation.outline, grid) & ~marked
    if evidence.ml(unmarked) > max(_SMALLEST_ML, marked_ml):
        return _dispute(segmentation, evidence, unmarked, ENHANCING_LABEL)
    unseen = marked & ~ndimage.binary_dilation(possible)
    if evidence.ml(unseen) > max(_SMALLEST_ML, marked_ml / 2):
        return _dispute(segmentation, evidence, unseen, CORE_LABEL)
    return None


def _dispute(segmentation: Segmentation, evidence: Evidence, place: Mask, label: int) -> Dispute:
    changed = evidence.given_out(place, segmentation.grid) & segmentation.outline
    labels = np.where(changed, np.uint8(label), segmentation.labels)
    patches, sizes = labelled_parts(place)
    largest = np.argwhere(patches == sizes.argmax())
    # A voxel of the patch itself: the centre of a ring is not on it.
    middle = largest[np.linalg.norm(largest - largest.mean(axis=0), axis=1).argmin()]
    return Dispute(
        rival=replace(segmentation, labels=labels),
        images_show_more=label == ENHANCING_LABEL,
        volume_ml=evidence.ml(place),
        centre_mm=evidence.grid.points_mm(middle),
    )
