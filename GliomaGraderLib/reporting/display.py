"""What there is to show of a study: the same for the key slices, the viewer and Slicer's views."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.geometry import Array, Grid, Mask, bounding_box, resample, upright
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import (
    HOT_SPOT_COLOUR,
    REGION_COLOURS,
    REGION_TITLES,
    SERIES_TITLES,
    TUMOUR_ROLES,
    Colour,
)
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.size import key_point_mm
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.reporting.tables import shown_regions
from GliomaGraderLib.reporting.windows import MAP_WINDOWS, Window, window_of

_SERIES = ("t1c", "t1", "flair", "t2")
_MARGIN_MM = 9  # around the brain: the skull is shown, and the face is not
_FINE_MM = 1.2  # the margin is worked out for every second voxel of this size or less
_CALLIPER_COLOUR = (1.0, 1.0, 1.0)
_DOUBT_COLOUR = (1.0, 0.6, 0.0)
_DISPUTE_RING_MM = 20
_MISMATCH_COLOUR = (0.70, 0.55, 1.0)
_EXTRA_COLOURS = ((1.0, 0.65, 0.1), (0.4, 1.0, 1.0), (1.0, 0.7, 0.7))


@dataclass(frozen=True)
class Plane:
    """In the axes of the frame, as a radiologist expects it: the patient's right on the left."""

    rightward: tuple[int, int, int]
    downward: tuple[int, int, int]
    letters: str  # at the left and the right edge


PLANES = {
    "axial": Plane((1, 0, 0), (0, 1, 0), "RL"),
    "coronal": Plane((1, 0, 0), (0, 0, -1), "RL"),
    "sagittal": Plane((0, 1, 0), (0, 0, -1), "AP"),
}


@dataclass(frozen=True)
class Layer:
    """A weighted sum of images."""

    title: str
    weights: dict[str, float]
    window: Window


@dataclass(frozen=True, eq=False)
class Outline:
    title: str
    colour: Colour
    image: sitk.Image  # 1 inside


@dataclass(frozen=True, eq=False)
class Mark:
    """Lines in one axial slice, with a label."""

    region: str  # what was measured in
    title: str
    label: str
    colour: Colour
    lines_mm: Array


@dataclass(frozen=True, eq=False)
class Display:
    aligned: AlignedStudy
    case: Case | None
    result: Result | None = None  # without it, there are no marks
    drawing: Drawing | None = None

    @cached_property
    def frame(self) -> Grid:
        """Around the brain, on the slices in which the tumour was measured."""
        lattice = self.case.segmentation.grid if self.case else self.aligned.reference_grid
        return _frame_around(self.aligned.brain.points_mm(), lattice)

    @cached_property
    def images(self) -> dict[str, sitk.Image]:
        aligned = self.aligned
        images = {
            name: aligned.images[name] for name in (*_SERIES, "adc") if name in aligned.images
        }
        if self.case and self.case.mismatch:
            images["mismatch"] = self.case.mismatch.map(aligned)
        return images

    @cached_property
    def layers(self) -> dict[str, Layer]:
        def plain(name: str, title: str) -> Layer:
            return Layer(title, {name: 1.0}, window_of(self.aligned, name))

        layers = {name: plain(name, SERIES_TITLES[name]) for name in _SERIES if name in self.images}
        levels = self.case.white_matter.levels if self.case else {}
        if {"t1", "t1c"} <= set(levels):
            weights = {"t1c": 1 / levels["t1c"], "t1": -1 / levels["t1"]}
            layers["subtraction"] = Layer("Subtraction", weights, MAP_WINDOWS["enhancement"])
        maps = {"adc": "ADC", "mismatch": "T2 / FLAIR"}
        return layers | {name: plain(name, maps[name]) for name in maps if name in self.images}

    @cached_property
    def outlines(self) -> dict[str, Outline]:
        """Each region that a number was measured in."""
        return {
            name: Outline(title, colour, grid.cropped(box).image(mask[box]))
            for name, title, colour, grid, mask in self._regions()
            if mask.any() and (box := bounding_box(mask, margin=1))
        }

    @cached_property
    def marks(self) -> list[Mark]:
        if not (findings := self.result and self.result.findings):
            return []
        marks = []
        for number, lesion in enumerate(findings["lesions"] or (), 1):
            label = "{longest_mm:.0f} × {perpendicular_mm:.0f} mm".format(**lesion["diameters"])
            lines_mm = np.array(lesion["callipers_mm"])
            marks.append(
                Mark(lesion["measured_on"], f"Lesion {number}", label, _CALLIPER_COLOUR, lines_mm)
            )
        if spot := findings["adc_hot_spot"]:
            ring_mm = self._ring_mm(spot["centre_mm"], spot["diameter_mm"])
            label = f"ADC {spot['mean']:.0f}"
            marks.append(Mark("solid", "ADC hot spot", label, HOT_SPOT_COLOUR, ring_mm))
        if disputed_mm := findings["disputed_centre_mm"]:
            ring_mm = self._ring_mm(disputed_mm, _DISPUTE_RING_MM)
            marks.append(
                Mark("enhancing", "Enhancement in doubt", "In doubt", _DOUBT_COLOUR, ring_mm)
            )
        return marks

    @cached_property
    def key_mm(self) -> Array:
        """The place that decided the grade."""
        if self.result and (disputed_mm := self.result.disputed_centre_mm):
            return np.array(disputed_mm)
        if self.case:
            segmentation = self.case.segmentation
            return key_point_mm(segmentation.enhancing, segmentation.outline, segmentation.grid)
        if self.outlines:
            return np.asarray(
                Grid.of(next(iter(self.outlines.values())).image).corners_mm().mean(0)
            )
        return np.asarray(self.frame.corners_mm().mean(axis=0))

    @property
    def opening_layer(self) -> str:
        """The T1c, unless the tumour has nothing to show on it."""
        disputed = self.result is not None and self.result.disputed_centre_mm
        enhances = disputed or (self.case is not None and self.case.segmentation.enhancing.any())
        return "flair" if "flair" in self.layers and not enhances else next(iter(self.layers))

    @property
    def axes(self) -> Array:
        """The frame's leftward, backward and upward directions, as columns."""
        return np.reshape(self.frame.direction, (3, 3))

    def shown_on(self, grid: Grid) -> Mask:
        """Interpolated coarsely and repeated, which is far cheaper, and as good for a margin."""
        steps = [
            1 + (mm <= _FINE_MM and n > 1) for n, mm in zip(grid.size, grid.spacing_mm, strict=True)
        ]
        coarse = Grid(
            tuple(math.ceil(n / step) for n, step in zip(grid.size, steps, strict=True)),
            tuple(np.multiply(grid.spacing_mm, steps).tolist()),
            tuple(grid.points_mm(np.subtract(steps[::-1], 1) / 2).tolist()),
            grid.direction,
        )
        shown = resample(self._beyond_margin_mm, coarse, outside=1) < 0
        for axis in (2, 1, 0):
            shown = shown.repeat(steps[2 - axis], axis)
        return shown[tuple(map(slice, grid.shape))]

    @cached_property
    def _beyond_margin_mm(self) -> sitk.Image:
        """Negative near the brain and the regions. A whole head could be recognised."""
        brain = self.aligned.brain
        inside = brain.mask.copy()
        for outline in self.outlines.values():
            inside |= resample(outline.image, brain.grid, nearest=True) > 0
        from_brain_mm = ndimage.distance_transform_edt(~inside, brain.grid.spacing_mm)
        return brain.grid.image((from_brain_mm - _MARGIN_MM).astype(np.float32))

    def _ring_mm(self, centre_mm: list[float], diameter_mm: float) -> Array:
        angles = np.linspace(0, 2 * np.pi, 25)
        ring = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1) @ self.axes.T
        return np.asarray(centre_mm + ring[None] * diameter_mm / 2)

    def _regions(self) -> Iterator[tuple[str, str, Colour, Grid, Mask]]:
        if case := self.case:
            grid = case.segmentation.grid
            for name in shown_regions(self.result) if self.result else case.masks:
                yield name, REGION_TITLES[name], REGION_COLOURS[name], grid, case.masks[name]
            if case.mismatch:
                yield "mismatch", "T2-FLAIR mismatch", _MISMATCH_COLOUR, grid, case.mismatch.mask
        if drawing := self.drawing:
            extra = [segment for segment in drawing.segments if segment.role not in TUMOUR_ROLES]
            for number, (segment, colour) in enumerate(zip(extra, cycle(_EXTRA_COLOURS))):
                yield f"extra {number}", segment.name, colour, drawing.grid, segment.mask


def _frame_around(points_mm: Array, grid: Grid) -> Grid:
    one_voxel = replace(grid, size=(1, 1, 1)).image(np.zeros((1, 1, 1), bool))
    lattice = Grid.of(upright(one_voxel))
    return lattice.covering(points_mm, _MARGIN_MM)
