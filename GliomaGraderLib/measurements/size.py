"""The number of lesions, their extents, and the two RANO diameters."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, bounding_box, labelled_parts, upright
from GliomaGraderLib.core.measurements import Diameters, Size

SMALLEST_LESION_ML = 0.3  # smaller islands are specks of the outline
_ANGLES = np.radians(np.arange(180))
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


@dataclass(frozen=True, eq=False)
class _Chord:
    length_mm: float
    ends_mm: Array  # within its patch's box


@dataclass(frozen=True, eq=False)
class Callipers:
    diameters: Diameters
    ends_mm: Array  # in patient space: the two ends of each of the two diameters


def axial_diameters(mask: Mask, grid: Grid) -> Diameters:
    if not mask.any():
        return {"longest_mm": None, "perpendicular_mm": None}
    return callipers(mask, grid).diameters


def callipers(mask: Mask, grid: Grid) -> Callipers:
    """The longest diameter of any one patch in any axial slice, and its longest perpendicular."""
    mask, grid = _tight(mask, grid)
    axis = grid.axial_axis
    pixel_mm = np.delete(grid.spacing_mm[::-1], axis)
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = True
    patches, _ = ndimage.label(np.moveaxis(mask, axis, 0), in_plane)
    boxes = ndimage.find_objects(patches)
    diagonals_mm = [
        np.hypot(*(np.array([p.stop - p.start for p in box[1:]]) * pixel_mm)) for box in boxes
    ]
    measured: dict[int, tuple[_Chord, _Chord]] = {}
    longest_mm = 0.0
    for number in np.argsort(diagonals_mm)[::-1].tolist():
        if diagonals_mm[number] < longest_mm:
            break
        patch = patches[boxes[number]][0] == number + 1
        rim_mm = np.argwhere(patch & ~ndimage.binary_erosion(patch)) * pixel_mm
        if chords := _chords(rim_mm, pixel_mm, at_least_mm=longest_mm):
            measured[number] = chords
            longest_mm = chords[0].length_mm
    best = max(measured, key=lambda number: [chord.length_mm for chord in measured[number]])
    along, across = measured[best]
    plane, *corner = (part.start for part in boxes[best])
    pixels = np.array([along.ends_mm, across.ends_mm]) / pixel_mm + corner
    return Callipers(
        {"longest_mm": round(along.length_mm, 1), "perpendicular_mm": round(across.length_mm, 1)},
        grid.points_mm(np.insert(pixels, axis, plane, axis=-1)),
    )


def _chords(rim_mm: Array, pixel_mm: Array, *, at_least_mm: float) -> tuple[_Chord, _Chord] | None:
    # Centres are one pixel closer together than the outer edges are.
    edges_mm = np.hypot(*(_DIRECTIONS * pixel_mm).T)
    lengths_mm = (np.ptp(rim_mm @ _DIRECTIONS.T, axis=0) + edges_mm).round(5)
    longest = int(lengths_mm.argmax())
    if lengths_mm[longest] < at_least_mm:
        return None
    normal = (longest + len(_DIRECTIONS) // 2) % len(_DIRECTIONS)
    along_mm, across_mm = _DIRECTIONS[[longest, normal]] @ rim_mm.T
    same_strip = np.abs(along_mm[:, None] - along_mm) <= pixel_mm.max() / 2
    widths_mm = (across_mm - across_mm[:, None]) * same_strip
    first, last = np.unravel_index(widths_mm.argmax(), widths_mm.shape)

    def chord(start: np.intp, length_mm: float, direction: int) -> _Chord:
        steps_mm = np.array([0, length_mm]) - edges_mm[direction] / 2
        return _Chord(float(length_mm), rim_mm[start] + np.outer(steps_mm, _DIRECTIONS[direction]))

    return (
        chord(along_mm.argmin(), lengths_mm[longest], longest),
        chord(first, widths_mm[first, last] + edges_mm[normal], normal),
    )


def key_point_mm(enhancing: Mask, whole: Mask, grid: Grid) -> Array:
    """The middle of the slice where the enhancement, or else the whole tumour, is widest."""
    return np.asarray(callipers(enhancing if enhancing.any() else whole, grid).ends_mm[0].mean(0))


def extents(mask: Mask, grid: Grid) -> Size:
    mask, grid = _tight(mask, grid)
    tight = Grid.of(upright(grid.image(mask)))
    lengths_mm = np.multiply(tight.size, tight.spacing_mm).round(1).tolist()
    transverse_mm, anteroposterior_mm, craniocaudal_mm = lengths_mm
    return {
        "anteroposterior_mm": anteroposterior_mm,
        "transverse_mm": transverse_mm,
        "craniocaudal_mm": craniocaudal_mm,
    }


def lesion_count(mask: Mask, grid: Grid) -> int:
    if not mask.any():
        return 0
    sizes_ml = labelled_parts(_tight(mask, grid)[0])[1] * grid.voxel_ml
    return max(int(np.count_nonzero(sizes_ml >= SMALLEST_LESION_ML)), 1)


def _tight(mask: Mask, grid: Grid) -> tuple[Mask, Grid]:
    box = bounding_box(mask)
    return mask[box], grid.cropped(box)
