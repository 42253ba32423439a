"""From what was drawn, if anything, to the tumour's three parts.

Not drawn does not mean absent: what a drawing leaves out is looked for in the images.
"""

from dataclasses import replace

import numpy as np

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, Mask, bounding_box, regridded
from GliomaGraderLib.core.vocabulary import LABELS, Origin, Role
from GliomaGraderLib.networks.tumour import CORE, ENHANCING, WHOLE, TumourMap
from GliomaGraderLib.segmentation.parts import Segmentation

_CORE, _OEDEMA, _ENHANCING = (LABELS[r] for r in (Role.NON_ENHANCING, Role.OEDEMA, Role.ENHANCING))
_OFFER = "segment the whole tumour (automatically, if you like) to grade it"
_SAMPLE_FRACTION = 0.35  # an ROI with less of its lesion is a sample, not a tight outline
_NOTABLE_ML = 1.0  # less is within the network's own error
_RECOGNISED_FRACTION = 0.25  # of an ROI; where the network sees less, its parts are guesses
# A guessed enhancing label is wrong if both it and the enhancement are large, yet barely meet.
_CONTRADICTING_ML = 3 * _NOTABLE_ML
_LEAST_AGREEMENT = 0.2
# An ROI without oedema is the enhancing mass if this much of it enhances. A ring around necrosis
# enhances less, so less is asked of an ROI that is mostly core.
_MASS_ENHANCING_SHARE = 0.5
_RING_ENHANCING_SHARE = 0.15
_MOSTLY_CORE = 0.6
_NOTABLE_SURROUNDINGS = 0.2  # of the ROI's volume; less is only a tighter edge


def automatic(found: TumourMap, reference: Grid, *, no_enhancement: bool) -> Segmentation | None:
    lesions = found.lesions > 0
    if not lesions.any():
        return None
    grid = reference.cropped(reference.box_around(found.extent_mm(lesions)))
    labels = found.labels_within(found.outline_on(grid, lesions), grid)
    if no_enhancement:
        labels[labels == _ENHANCING] = _CORE
    return Segmentation(grid, labels, Origin.AUTOMATIC) if labels.any() else None


def completed(drawing: Drawing, found: TumourMap | None, *, no_enhancement: bool) -> Segmentation:
    """`found` is None where the network cannot be used."""
    parts = drawing.tumour_parts()
    if no_enhancement and parts[Role.ENHANCING].any():
        raise InputError(f"{drawing.name} has an enhancing segment, but no enhancement was stated.")
    stated = no_enhancement or drawing.names_enhancement or drawing.began_complete
    drawn = _as_drawn(drawing.grid, parts, stated)
    outline = drawn.labels > 0
    if not all(_has_depth(outline, axis) for axis in range(3)):
        return replace(drawn, obstacle=f"The ROI is one slice thick: {_OFFER}.")
    if found is None or drawing.began_complete:
        return drawn
    inside = regridded(outline, drawn.grid, found.grid)
    lesions = np.isin(found.lesions, np.unique(found.lesions[inside & (found.lesions > 0)]))
    if drawing.guessed and _contradicts(drawn, found):
        note = "The mask's enhancing label does not enhance, so its values were set aside."
        drawn = Segmentation(
            drawn.grid,
            outline * np.uint8(_CORE),
            Origin.DRAWN,
            enhancement_known=False,
            core_known=False,
            notes=(note,),
        )
    if not (drawn.enhancement_known and drawn.core_known):
        if (
            np.count_nonzero(inside & (found.logits[WHOLE] > 0))
            < _RECOGNISED_FRACTION * inside.sum()
        ):
            return drawn
        drawn = _with_parts(drawn, found)
    return _with_surroundings(
        drawn, found, inside, lesions, oedema_drawn=bool(parts[Role.OEDEMA].any())
    )


def _as_drawn(grid: Grid, parts: dict[Role, Mask], stated: bool) -> Segmentation:
    has = {role: bool(mask.any()) for role, mask in parts.items()}
    labels = np.zeros(grid.shape, np.uint8)
    # Beside oedema, "tumour" is the core. Around a drawn core, the rest of it is oedema.
    around_core = has[Role.NON_ENHANCING] and not has[Role.OEDEMA]
    labels[parts[Role.TUMOUR]] = _OEDEMA if around_core else _CORE
    for role, value in LABELS.items():
        labels[parts[role]] = value
    core_known = not has[Role.TUMOUR] or has[Role.OEDEMA] or around_core
    return Segmentation(grid, labels, Origin.DRAWN, stated or has[Role.ENHANCING], core_known)


def _has_depth(outline: Mask, axis: int) -> bool:
    planes = np.asarray(outline.any(axis=tuple(other for other in range(3) if other != axis)))
    return bool((planes[1:] & planes[:-1]).any())


def _contradicts(drawn: Segmentation, found: TumourMap) -> bool:
    seen = found.on(drawn.grid, ENHANCING) & (drawn.labels > 0)
    agreed = seen & (drawn.labels == _ENHANCING)
    labelled = drawn.ml(drawn.labels == _ENHANCING)
    return (
        min(drawn.ml(seen), labelled) > _CONTRADICTING_ML
        and agreed.sum() < _LEAST_AGREEMENT * seen.sum()
    )


def _with_parts(drawn: Segmentation, found: TumourMap) -> Segmentation:
    labels = drawn.labels.copy()
    added = {}
    notes = drawn.notes
    if not drawn.core_known:
        labels[(labels == _CORE) & ~found.on(drawn.grid, CORE)] = _OEDEMA
    if not drawn.enhancement_known:
        added[Role.ENHANCING] = enhancing = (labels > 0) & found.on(drawn.grid, ENHANCING)
        labels[enhancing] = _ENHANCING
        amount = f"{drawn.ml(enhancing):.1f} mL was" if enhancing.any() else "none was"
        notes += (f"No enhancing tumour was drawn; {amount} found inside the ROI. Please check.",)
    return Segmentation(drawn.grid, labels, Origin.COMPLETED, added=added, notes=notes)


def _with_surroundings(
    drawn: Segmentation, found: TumourMap, inside: Mask, lesions: Mask, *, oedema_drawn: bool
) -> Segmentation:
    """Compare the ROI with the lesions that it touches."""

    def ml(mask: Mask) -> float:
        return np.count_nonzero(mask) * found.grid.voxel_ml

    enhancing = (found.lesions > 0) & (found.logits[ENHANCING] > 0)
    enhancing_in_ml = ml(enhancing & inside)
    enhancing_out_ml = ml(enhancing & lesions & ~inside)
    # Experts draw less enhancement than the network at times, but seldom outside their outline.
    misses_enhancement = enhancing_out_ml > max(_NOTABLE_ML, enhancing_in_ml)
    roi_ml = drawn.ml(drawn.labels > 0)
    lesion_ml = ml(lesions)
    enhancing_share = drawn.ml(drawn.labels == _ENHANCING) / roi_ml
    mostly_core = ml(inside & (found.logits[CORE] > 0)) > _MOSTLY_CORE * ml(inside)
    share_of_a_mass = _RING_ENHANCING_SHARE if mostly_core else _MASS_ENHANCING_SHARE
    is_mass = not oedema_drawn and enhancing_share > share_of_a_mass
    if misses_enhancement or (roi_ml < _SAMPLE_FRACTION * lesion_ml and not is_mass):
        cause = f"The ROI ({roi_ml:.1f} mL) is only part of a lesion of about {lesion_ml:.0f} mL"
        return replace(drawn, obstacle=f"{cause}: {_OFFER}.")
    if (elsewhere_ml := ml(enhancing & ~lesions)) > max(_NOTABLE_ML, enhancing_in_ml):
        cause = f"About {elsewhere_ml:.0f} mL of enhancing tumour lies apart from the ROI"
        return replace(drawn, obstacle=f"{cause}: {_OFFER}.")
    if not is_mass or ml(lesions & ~inside) < max(_NOTABLE_ML, _NOTABLE_SURROUNDINGS * roi_ml):
        return drawn
    return _extended(drawn, found, lesions)


def _extended(drawn: Segmentation, found: TumourMap, lesions: Mask) -> Segmentation:
    extent_mm = np.vstack([found.extent_mm(lesions), drawn.grid.corners_mm()])
    grid = drawn.grid.cropped(drawn.grid.box_around(extent_mm, clip=False))
    labels = regridded(drawn.labels, drawn.grid, grid)
    around = found.outline_on(grid, lesions) & (labels == 0)
    # What a drawn enhancing rim encloses is core, not oedema.
    enclosed = around & found.on(grid, CORE) & ~found.on(grid, ENHANCING)
    labels[around] = _OEDEMA
    labels[enclosed] = _CORE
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
        Origin.COMPLETED,
        added={role: mask[box] for role, mask in added.items()},
        notes=(*drawn.notes, note),
    )
