"""Key slices with the tumour's outlines, as a radiologist expects them: right on the left."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, resample
from GliomaGraderLib.core.vocabulary import COLOURS, LABELS, REFERENCE_ORDER, SERIES_TITLES
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.preprocessing.alignment import AlignedStudy

_PIXELS = 360
_ADC_WINDOW = 3000
# The picture's rightward, downward and normal directions, as columns.
_PLANES = {"axial": (1, 0, 0, 0, 1, 0, 0, 0, 1), "coronal": (1, 0, 0, 0, 0, 1, 0, -1, 0)}


def key_pictures(
    aligned: AlignedStudy, case: Case | None, through_mm: Sequence[float] | None = None
) -> dict[str, Image.Image]:
    """Through the given point, or else through the bulk of the tumour."""
    views = [(name, "axial") for name in REFERENCE_ORDER if name in aligned.images][:3]
    views.append((views[0][0], "coronal"))
    brain_mm = aligned.brain.points_mm()
    low, high = brain_mm.min(axis=0), brain_mm.max(axis=0)
    centre_mm = (low + high) / 2
    width_mm = (high - low).max() + 24
    focus_mm = np.array(through_mm) if through_mm else _focus_mm(case) if case else centre_mm
    pictures = {}
    for name, plane in views:
        axes = np.reshape(_PLANES[plane], (3, 3)).astype(float)
        middle_mm = centre_mm + axes[:, 2] * ((focus_mm - centre_mm) @ axes[:, 2])
        origin_mm = middle_mm - axes[:, :2].sum(axis=1) * width_mm / 2
        grid = Grid(
            (_PIXELS, _PIXELS, 1), (width_mm / _PIXELS,) * 3, tuple(origin_mm), tuple(axes.ravel())
        )
        pictures[f"{SERIES_TITLES[name]}, {plane}"] = _picture(aligned, name, grid, case)
    return pictures


def jpeg(picture: Image.Image) -> bytes:
    output = io.BytesIO()
    picture.save(output, "JPEG", quality=88, subsampling=0)
    return output.getvalue()


def thumbnail(aligned: AlignedStudy, case: Case | None) -> bytes:
    pictures = key_pictures(aligned, case)
    side = _PIXELS * 2 // 3
    strip = Image.new("RGB", (2 * side, side))
    for number, picture in enumerate(list(pictures.values())[:2]):
        strip.paste(picture.resize((side, side)), (number * side, 0))
    return jpeg(strip)


def _focus_mm(case: Case) -> Array:
    """The middle of the slice that holds most tumour, with the core counting more."""
    grid = case.segmentation.grid
    weights = case.masks["whole"] * np.uint8(1) + case.masks.get("core", False) * np.uint8(3)
    axis = grid.axial_axis
    plane = int(weights.sum(axis=tuple(other for other in range(3) if other != axis)).argmax())
    voxels = np.argwhere(weights.take(plane, axis) == weights.take(plane, axis).max())
    middle = voxels[np.linalg.norm(voxels - voxels.mean(axis=0), axis=1).argmin()]
    return grid.points_mm(np.insert(middle, axis, plane))


def _picture(aligned: AlignedStudy, name: str, grid: Grid, case: Case | None) -> Image.Image:
    values = resample(aligned.images[name], grid)[0]
    tissue = values[aligned.brain.on(grid)[0]]
    median, bright = np.percentile(tissue if tissue.size else values, [50, 99.5])
    top = _ADC_WINDOW if name == "adc" else max(2.1 * median, 1.1 * bright)
    grey = (values / (top or 1) * 255).clip(0, 255).astype(np.uint8)
    pixels = np.repeat(grey[..., None], 3, axis=2)
    if case:
        for role, value in LABELS.items():
            part = case.segmentation.grid.image(case.segmentation.labels == value)
            region = resample(part, grid)[0] > 0.5
            outline = region & ~ndimage.binary_erosion(region, iterations=2)
            pixels[outline] = np.multiply(COLOURS[role], 255)
    picture = Image.fromarray(pixels)
    draw = ImageDraw.Draw(picture)
    for letter, x in (("R", 12), ("L", _PIXELS - 12)):
        draw.text(
            (x, 16), letter, "white", anchor="mm", font_size=22, stroke_width=2, stroke_fill="black"
        )
    return picture
