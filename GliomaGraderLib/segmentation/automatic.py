"""The tumour as the network outlines it."""

from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import CORE_LABEL, ENHANCING_LABEL, Segmentation


def automatic(evidence: Evidence, *, no_enhancement: bool) -> Segmentation | None:
    """On the reference series' lattice. None if the network cannot run, or finds nothing."""
    found = evidence.tumour
    lesions = evidence.network_lesions
    if found is None or not lesions.any():
        return None
    reference = evidence.aligned.reference_grid
    grid = reference.cropped(reference.box_around(found.extent_mm(lesions)))
    labels = found.labels_within(found.outline_on(grid, lesions), grid)
    if no_enhancement:
        labels[labels == ENHANCING_LABEL] = CORE_LABEL
    known = no_enhancement or evidence.subtraction is not None
    return Segmentation(grid, labels, Origin.AUTOMATIC, known) if labels.any() else None
