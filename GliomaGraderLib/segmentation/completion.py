"""From what was drawn to the tumour's three parts.

Not drawn does not mean absent: what a drawing leaves out is looked for in the images.
"""

from dataclasses import replace

import numpy as np

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, Mask, bounding_box, regridded
from GliomaGraderLib.core.vocabulary import LABELS, Origin, Role
from GliomaGraderLib.networks.tumour import CORE, ENHANCING
from GliomaGraderLib.segmentation.correction import corrected
from GliomaGraderLib.segmentation.evidence import LEAST_SHARE_ON_LESION, Evidence, Sighting
from GliomaGraderLib.segmentation.parts import (
    CORE_LABEL,
    ENHANCING_LABEL,
    OEDEMA_LABEL,
    Segmentation,
)

_NOTABLE_ML = 1.0  # less is within the network's own error
# An ROI without oedema is the enhancing mass if this much of it enhances. A ring around necrosis
# enhances less, so less is asked of an ROI that is mostly core.
_MASS_ENHANCING_SHARE = 0.5
_RING_ENHANCING_SHARE = 0.15
_MOSTLY_CORE = 0.6
_NOTABLE_SURROUNDINGS = 0.2  # of the ROI's volume; less is only a tighter edge


def completed(drawing: Drawing, evidence: Evidence, *, no_enhancement: bool) -> Segmentation:
    parts = drawing.tumour_parts()
    if no_enhancement and parts[Role.ENHANCING].any():
        raise InputError(f"{drawing.name} has an enhancing segment, but no enhancement was stated.")
    stated = no_enhancement or drawing.names_enhancement or drawing.began_complete
    drawn = _as_drawn(drawing.grid, parts, stated)
    seen = evidence.sighting(evidence.taken_in(drawn.outline, drawn.grid))
    if seen is None or seen.share_on_lesion < LEAST_SHARE_ON_LESION:
        return drawn  # off any lesion, the images can say nothing about its parts
    drawn = corrected(drawn, evidence, guessed=drawing.guessed and not no_enhancement)
    oedema_drawn = bool(parts[Role.OEDEMA].any()) and drawn.core_known
    drawn = _with_enhancement(_with_core(drawn, evidence, seen), evidence, seen)
    if not oedema_drawn and _is_the_mass_alone(drawn, evidence, seen):
        return _with_surroundings(drawn, evidence, seen)
    return drawn


def _as_drawn(grid: Grid, parts: dict[Role, Mask], stated: bool) -> Segmentation:
    has = {role: bool(mask.any()) for role, mask in parts.items()}
    labels = np.zeros(grid.shape, np.uint8)
    # Beside oedema, "tumour" is the core. Around a drawn core, the rest of it is oedema.
    around_core = has[Role.NON_ENHANCING] and not has[Role.OEDEMA]
    labels[parts[Role.TUMOUR]] = OEDEMA_LABEL if around_core else CORE_LABEL
    for role, value in LABELS.items():
        labels[parts[role]] = value
    core_known = not has[Role.TUMOUR] or has[Role.OEDEMA] or around_core
    return Segmentation(grid, labels, Origin.DRAWN, stated or has[Role.ENHANCING], core_known)


def _with_core(drawn: Segmentation, evidence: Evidence, seen: Sighting) -> Segmentation:
    """Only the network can tell a core from oedema."""
    if drawn.core_known or evidence.tumour is None or not seen.by_network:
        return drawn
    labels = drawn.labels.copy()
    labels[(labels == CORE_LABEL) & ~evidence.tumour.on(drawn.grid, CORE)] = OEDEMA_LABEL
    return replace(drawn, labels=labels, origin=_completed_origin(drawn), core_known=True)


def _with_enhancement(drawn: Segmentation, evidence: Evidence, seen: Sighting) -> Segmentation:
    if drawn.enhancement_known or evidence.subtraction is None:
        return drawn
    if evidence.tumour is not None and seen.by_network:
        found = evidence.tumour.on(drawn.grid, ENHANCING) & drawn.outline
    else:
        found = evidence.given_out(evidence.subtraction.likely, drawn.grid) & drawn.outline
    amount = f"{drawn.ml(found):.1f} mL was" if found.any() else "none was"
    note = f"Enhancing tumour was looked for inside the ROI; {amount} found. Please check."
    return replace(
        drawn,
        labels=np.where(found, np.uint8(ENHANCING_LABEL), drawn.labels),
        origin=_completed_origin(drawn),
        enhancement_known=True,
        added={Role.ENHANCING: found},
        notes=(*drawn.notes, note),
    )


def _is_the_mass_alone(drawn: Segmentation, evidence: Evidence, seen: Sighting) -> bool:
    """Whether the ROI is all of the enhancing mass, without the FLAIR abnormality around it."""
    roi_ml = drawn.ml(drawn.outline)
    around = seen.lesion & ~seen.roi
    if evidence.ml(around) < max(_NOTABLE_ML, _NOTABLE_SURROUNDINGS * roi_ml):
        return False
    enhancing = evidence.enhancement_of(seen)
    if evidence.ml(enhancing & around) > max(_NOTABLE_ML, evidence.ml(enhancing & seen.roi)):
        return False  # a sample of the mass
    core = evidence.tumour.logits[CORE] > 0 if evidence.tumour and seen.by_network else enhancing
    mostly_core = evidence.ml(seen.roi & core) > _MOSTLY_CORE * roi_ml
    least_share = _RING_ENHANCING_SHARE if mostly_core else _MASS_ENHANCING_SHARE
    return drawn.ml(drawn.enhancing) > least_share * roi_ml


def _with_surroundings(drawn: Segmentation, evidence: Evidence, seen: Sighting) -> Segmentation:
    lesion_mm = evidence.grid.cropped(bounding_box(seen.lesion, margin=1)).corners_mm()
    extent_mm = np.vstack([lesion_mm, drawn.grid.corners_mm()])
    grid = drawn.grid.covering(extent_mm)
    labels = regridded(drawn.labels, drawn.grid, grid)
    around = evidence.given_out(seen.lesion, grid) & (labels == 0)
    enclosed = np.zeros_like(around)
    if found := evidence.tumour:
        # What a drawn enhancing rim encloses is core, not oedema.
        enclosed = around & found.on(grid, CORE) & ~found.on(grid, ENHANCING)
    labels[around] = OEDEMA_LABEL
    labels[enclosed] = CORE_LABEL
    added = {role: regridded(mask, drawn.grid, grid) for role, mask in drawn.added.items()}
    added |= {Role.OEDEMA: around & ~enclosed, Role.NON_ENHANCING: enclosed}
    note = (
        f"Only the enhancing mass was drawn; {drawn.ml(around):.1f} mL of FLAIR abnormality in "
        "and around it was added. Please check."
    )
    box = bounding_box(labels)
    return Segmentation(
        grid.cropped(box),
        labels[box],
        _completed_origin(drawn),
        added={role: mask[box] for role, mask in added.items()},
        notes=(*drawn.notes, note),
    )


def _completed_origin(drawn: Segmentation) -> Origin:
    return Origin.COMPLETED if drawn.origin == Origin.DRAWN else drawn.origin
