"""The data of the report's viewer, which `templates/viewer.js` slices in the browser.

Each image keeps its own voxels, and travels as one JPEG with its slices side by side.
"""

import base64
import io
import math
from dataclasses import asdict
from typing import Any

import numpy as np
import SimpleITK as sitk
from PIL import Image

from GliomaGraderLib.core.geometry import Array, Grid, coarsened, voxels
from GliomaGraderLib.reporting.display import PLANES, Display
from GliomaGraderLib.reporting.windows import Window, grey_levels

# With a third more as text, and the key slices, a report stays under 5 MB.
_IMAGE_BYTES = 2_500_000
_OUTLINE_BYTES = 500_000
# The most voxels and the JPEG quality, tried in turn. Browsers on phones refuse larger pictures.
_ATTEMPTS = ((6e6, 94), (6e6, 80), (6e6, 55), (1.5e6, 60), (2e5, 50), (1e4, 50))
_FINEST_BYTES_A_VOXEL = 0.3  # about what the first needs; with less, it is not tried
_JPEG_BLOCK = 8  # tiles of whole blocks do not bleed into each other


def viewer_data(display: Display) -> dict[str, Any]:
    """Positions are in millimetres along the frame's axes, from its first voxel."""
    frame = display.frame

    def in_frame(points_mm: Array) -> Any:
        return ((points_mm - frame.origin_mm) @ display.axes).round(3).tolist()

    image_bytes = _IMAGE_BYTES // len(display.images)
    outline_bytes = _OUTLINE_BYTES // max(len(display.outlines), 1)
    return {
        "size": frame.size,
        "steps": frame.spacing_mm,
        "key": in_frame(display.key_mm),
        "opensOn": display.opening_layer,
        "planes": {name: asdict(plane) for name, plane in PLANES.items()},
        "volumes": {
            name: _volume(
                display, _around_brain(display, image), display.layers[name].window, image_bytes
            )
            for name, image in display.images.items()
        },
        "layers": {name: asdict(layer) for name, layer in display.layers.items()},
        "outlines": [
            {
                "colour": outline.colour,
                "volume": _volume(display, outline.image, (0, 1), outline_bytes),
            }
            for outline in display.outlines.values()
        ],
        "marks": [
            {
                "region": m.region,
                "label": m.label,
                "colour": m.colour,
                "lines": in_frame(m.lines_mm),
            }
            for m in display.marks
        ],
    }


def _around_brain(display: Display, image: sitk.Image) -> sitk.Image:
    grid = Grid.of(image)
    box = grid.box_around(display.frame.corners_mm())
    return grid.cropped(box).image(voxels(image)[box])


def _volume(display: Display, image: sitk.Image, window: Window, most_bytes: int) -> dict[str, Any]:
    has_room = most_bytes > _FINEST_BYTES_A_VOXEL * image.GetNumberOfPixels()
    for most_voxels, quality in _ATTEMPTS if has_room else _ATTEMPTS[1:]:
        small = _with_at_most(image, most_voxels)
        grid = Grid.of(small)
        mosaic, tile = _mosaic(grey_levels(voxels(small), window) * display.shown_on(grid))
        encoded = io.BytesIO()
        Image.fromarray(mosaic).save(encoded, "JPEG", quality=quality)
        if encoded.tell() <= most_bytes:
            break
    origin = grid.indices_kji(display.frame.origin_mm)[::-1]
    return {
        "jpeg": base64.b64encode(encoded.getvalue()).decode(),
        "size": grid.size,
        "tile": tile,
        "window": window,
        "toVoxel": np.c_[np.linalg.inv(grid.steps_mm) @ display.axes, origin].round(6).tolist(),
    }


def _with_at_most(image: sitk.Image, most_voxels: float) -> sitk.Image:
    spacing_mm = min(image.GetSpacing())
    small = image
    while small.GetNumberOfPixels() > most_voxels:
        spacing_mm += min(image.GetSpacing())
        small = coarsened(image, spacing_mm)
    return small


def _mosaic(grey: Array) -> tuple[Array, tuple[int, int]]:
    """The slices row by row, and the width and height of each one's tile."""
    across = math.ceil(math.sqrt(len(grey)))
    multiples = (across, _JPEG_BLOCK, _JPEG_BLOCK)
    padded = np.pad(
        grey, [(0, -length % n) for length, n in zip(grey.shape, multiples, strict=True)]
    )
    _, height, width = padded.shape
    rows = padded.reshape(-1, across, height, width).swapaxes(1, 2)
    return rows.reshape(-1, across * width), (width, height)
