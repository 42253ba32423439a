"""The lowest ADC in solid tumour, as it is measured by hand: the mean of a small round ROI."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.geometry import Grid, Mask, resample, voxels
from GliomaGraderLib.core.measurements import HotSpot

DIAMETER_MM = 6.0  # 28 mm², and narrow enough for an enhancing rim
# Normal brain is lower than most tumour, and must not blur in at the outline.
_INSIDE_OUTLINE_MM = 2.0
_LOWEST_TISSUE = 300  # 10^-6 mm²/s; less is blood, calcium or lost signal
_SAME_MEAN = 1e-4  # relative; rounding alone


def hot_spot(adc: sitk.Image, solid: Mask, whole: Mask, grid: Grid) -> HotSpot | None:
    """On the map's own voxels and axial slices. None if the ROI fits nowhere."""
    scanned = Grid.of(adc)
    box = scanned.box_around(grid.corners_mm(), margin_mm=_INSIDE_OUTLINE_MM)
    near = scanned.cropped(box)
    if not (values := voxels(adc)[box].astype(float)).size:
        return None

    def on_map(mask: Mask) -> Mask:
        return resample(grid.image(mask), near) > 0.5

    valid = ndimage.minimum_filter(values >= _LOWEST_TISSUE, 3)
    inside = ndimage.binary_erosion(on_map(whole), _ball(near, _INSIDE_OUTLINE_MM))
    disc = _ball(near, DIAMETER_MM / 2, flat=True)
    centres = np.argwhere(ndimage.binary_erosion(on_map(solid) & inside & valid, disc))
    if not len(centres):
        return None
    means = ndimage.correlate(values, disc / disc.sum())[*centres.T]
    lowest = centres[means <= means.min() * (1 + _SAME_MEAN)]
    centre = lowest[np.linalg.norm(lowest - lowest.mean(axis=0), axis=1).argmin()]
    return {
        "mean": round(float(means.min()), 1),
        "centre_mm": near.points_mm(centre).round(1).tolist(),
        "diameter_mm": DIAMETER_MM,
    }


def _ball(grid: Grid, radius_mm: float, *, flat: bool = False) -> Mask:
    steps_mm = np.array(grid.spacing_mm[::-1])
    reach = (radius_mm / steps_mm + 1e-3).astype(int)
    if flat:
        reach[grid.axial_axis] = 0
    offsets_mm = (np.moveaxis(np.indices(2 * reach + 1), 0, -1) - reach) * steps_mm
    return np.asarray(np.linalg.norm(offsets_mm, axis=-1) <= radius_mm + 1e-2)
