"""The number of lesions, and the two RANO diameters."""

import numpy as np
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, labelled_parts
from GliomaGraderLib.core.measurements import Diameters

_SMALLEST_LESION_ML = 0.3  # smaller islands are specks of the outline
_DIRECTIONS = 180


def axial_diameters(mask: Mask, grid: Grid) -> Diameters:
    """The longest diameter of any one patch in any axial slice, and its longest perpendicular."""
    axis = grid.axial_axis
    pixel_mm = np.delete(grid.spacing_mm[::-1], axis)
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = True
    patches, _ = ndimage.label(np.moveaxis(mask, axis, 0), in_plane)
    boxes = ndimage.find_objects(patches)
    diagonals = [
        np.hypot(*(np.array([p.stop - p.start for p in box[1:]]) * pixel_mm)) for box in boxes
    ]
    angles = np.linspace(0, np.pi, _DIRECTIONS, endpoint=False)
    directions = np.stack([np.cos(angles), np.sin(angles)])
    # Centres are one pixel closer together than the outer edges are.
    edge_mm = np.hypot(*(directions.T * pixel_mm).T)
    best: tuple[float, float] | None = None
    for number in np.argsort(diagonals)[::-1]:
        if best and diagonals[number] < best[0]:
            break
        patch = patches[boxes[number]][0] == number + 1
        rim_mm = np.argwhere(patch & ~ndimage.binary_erosion(patch)) * pixel_mm
        lengths = np.ptp(rim_mm @ directions, axis=0) + edge_mm
        along = int(lengths.argmax())
        if best is None or lengths[along] > best[0] - 1e-6:
            across = (along + _DIRECTIONS // 2) % _DIRECTIONS
            chord = _longest_chord(rim_mm @ directions[:, [along, across]], pixel_mm.max())
            found = (round(float(lengths[along]), 5), chord + float(edge_mm[across]))
            best = max(found, best or found)
    if best is None:
        return {"longest_mm": None, "perpendicular_mm": None}
    return {"longest_mm": round(best[0], 1), "perpendicular_mm": round(best[1], 1)}


def _longest_chord(points_mm: Array, strip_mm: float) -> float:
    along, across = points_mm.T
    same_strip = np.abs(along[:, None] - along) <= strip_mm / 2
    return float((np.abs(across[:, None] - across) * same_strip).max())


def lesion_count(mask: Mask, grid: Grid) -> int:
    sizes_ml = labelled_parts(mask)[1] * grid.voxel_ml
    return max(int(np.count_nonzero(sizes_ml >= _SMALLEST_LESION_ML)), int(mask.any()))
