"""Key slices for paper. Each shows the outlines and the marks of what is measured on its series."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from GliomaGraderLib.core.geometry import Array, Grid, Mask, bounding_box, resample
from GliomaGraderLib.core.vocabulary import Colour
from GliomaGraderLib.reporting.display import PLANES, Display, Mark, Outline
from GliomaGraderLib.reporting.windows import grey_levels

_PICTURES = 5  # two on the first page, and three on the second
_PIXELS = 560
_THUMBNAIL_PIXELS = 280
_LINE_PIXELS = 2
_MARKED = ("t1c", "flair", "adc")
_OUTLINED_ON = {
    "t1c": ("core", "enhancing"),
    "subtraction": ("enhancing",),
    "flair": ("whole",),
    "t2": ("whole",),
    "adc": ("solid",),
    "mismatch": ("whole", "mismatch"),
}


@dataclass(frozen=True, eq=False)
class Picture:
    title: str
    image: Image.Image
    outlines: list[Outline]
    marks: list[Mark]


def key_pictures(display: Display) -> list[Picture]:
    return [_picture(display, *view) for view in _views(display)[:_PICTURES]]


def thumbnail(pictures: Sequence[Picture]) -> bytes:
    """The first two: the T1c through the enhancement, and the FLAIR."""
    strip = Image.new("RGB", (2 * _THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
    for number, picture in enumerate(pictures[:2]):
        strip.paste(
            picture.image.reduce(_PIXELS // _THUMBNAIL_PIXELS), (number * _THUMBNAIL_PIXELS, 0)
        )
    return jpeg(strip)


def jpeg(picture: Image.Image) -> bytes:
    output = io.BytesIO()
    picture.save(output, "JPEG", quality=85, subsampling=0)
    return output.getvalue()


def _views(display: Display) -> list[tuple[str, str, Array]]:
    """A layer, a plane and a point in it; the most telling first."""
    key_mm = display.key_mm
    marked_mm = {mark.region: mark.lines_mm[0].mean(axis=0) for mark in reversed(display.marks)}
    flair_mm = marked_mm.get("whole", key_mm)
    has_mass = display.case is not None and display.case.segmentation.has_enhancing_mass
    main, main_mm = (
        ("flair", flair_mm)
        if "flair" in display.layers and not has_mass
        else (next(iter(display.layers)), key_mm)
    )
    views = [
        ("t1c", "axial", key_mm),
        ("flair", "axial", flair_mm),
        ("adc", "axial", marked_mm.get("solid", key_mm)),
        *((name, "axial", flair_mm) for name in ("t2", "mismatch") if "mismatch" in display.layers),
        ("subtraction", "axial", key_mm),
        (main, "coronal", main_mm),
        (main, "sagittal", main_mm),
    ]
    return [view for view in views if view[0] in display.layers]


def _picture(display: Display, name: str, plane: str, through_mm: Array) -> Picture:
    layer = display.layers[name]
    grid = _slice_grid(display, plane, through_mm)
    values = sum(w * resample(display.images[n], grid)[0] for n, w in layer.weights.items())
    grey = grey_levels(np.asarray(values), layer.window) * display.shown_on(grid)[0]
    rgb = np.repeat(grey[..., None], 3, axis=2)
    regions = _OUTLINED_ON.get(name, ("whole",))
    # What has no series of its own is shown on whichever comes first.
    homeless = display.outlines.keys() - {
        n for each in display.layers for n in _OUTLINED_ON.get(each, ())
    }
    outlines = []
    for region, outline in display.outlines.items():
        if region in regions or region in homeless - {"solid"}:
            inside = resample(outline.image, grid) > 0.5
            outlines += [outline] * _drew_around(inside, rgb, outline.colour)
    half_slice_mm = display.frame.spacing_mm[2] / 2
    marks = [
        mark
        for mark in display.marks
        if plane == "axial" and mark.region in regions and name in _MARKED
        if abs(grid.indices_kji(mark.lines_mm[0].mean(axis=0))[0]) < half_slice_mm
    ]
    image = Image.fromarray(rgb)
    _annotate(image, grid, PLANES[plane].letters, marks)
    return Picture(f"{layer.title}, {plane}", image, outlines, marks)


def _drew_around(inside: Mask, rgb: Array, colour: Colour) -> bool:
    if not inside.any():
        return False
    box = bounding_box(inside, margin=_LINE_PIXELS)[1:]
    near = inside[0][box]
    rgb[box][ndimage.binary_dilation(near, iterations=_LINE_PIXELS) & ~near] = _rgb(colour)
    return True


def _slice_grid(display: Display, plane: str, through_mm: Array) -> Grid:
    """Square, around the brain, and 1 mm thick."""
    frame = display.frame
    rightward, downward = (
        display.axes @ d for d in (PLANES[plane].rightward, PLANES[plane].downward)
    )
    normal = np.cross(rightward, downward)
    width_mm = np.multiply(frame.size, frame.spacing_mm).max()
    centre_mm = frame.corners_mm().mean(axis=0)
    centre_mm += normal * ((through_mm - centre_mm) @ normal)
    origin_mm = centre_mm - (rightward + downward) * width_mm / 2
    axes = np.stack([rightward, downward, normal], axis=1)
    pixel_mm = width_mm / _PIXELS
    return Grid(
        (_PIXELS, _PIXELS, 1), (pixel_mm, pixel_mm, 1.0), tuple(origin_mm), tuple(axes.ravel())
    )


def _annotate(image: Image.Image, grid: Grid, letters: str, marks: Sequence[Mark]) -> None:
    draw = ImageDraw.Draw(image)
    size = image.width // 24
    font = ImageFont.load_default(size)

    def write(x: float, y: float, text: str, colour: Colour) -> None:
        draw.text((x, y), text, _rgb(colour), font, "mm", stroke_width=2, stroke_fill="black")

    for letter, x in zip(letters, (size, image.width - size), strict=True):
        write(x, size, letter, (1, 1, 1))
    for number, mark in enumerate(marks, 1):
        for line in grid.indices_kji(mark.lines_mm)[..., :0:-1]:
            draw.line(line.ravel().tolist(), _rgb(mark.colour), width=_LINE_PIXELS)
        label = mark.label.replace("×", "x")  # the bundled font has no multiplication sign
        write(image.width - 3.5 * size, image.height - number * 1.2 * size, label, mark.colour)


def _rgb(colour: Colour) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colour)
