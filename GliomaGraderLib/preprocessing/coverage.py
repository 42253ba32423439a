"""How much of the brain, and of a lesion, a series shows."""

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.geometry import Array, Grid, bounding_box, voxels

_LAYER_MM = 6  # about the thickest slice


class FieldOfView:
    """The box that holds a series' signal. A slab may have been padded with zeros."""

    def __init__(self, image: sitk.Image) -> None:
        self.grid = Grid.of(image).cropped(bounding_box(voxels(image)))

    def share_of(self, points_mm: Array) -> float:
        return float(self.grid.holds(points_mm).mean())

    def cuts(self, points_mm: Array) -> Array:
        """At each of the six faces, a body's cross-section over its largest along that axis.

        Near 0 for a body that ends inside the box, and 1 for one that is cut at its widest.
        """
        inside = self.grid.indices_kji(points_mm[self.grid.holds(points_mm)]) + 0.5
        shares = []
        for index, length, step_mm in zip(
            inside.T, self.grid.shape, self.grid.spacing_mm[::-1], strict=True
        ):
            for depth in (index, length - index):
                layers = np.bincount((depth * step_mm / _LAYER_MM).astype(int), minlength=1)
                shares.append(layers[0] / max(layers.max(), 1))
        return np.array(shares)
