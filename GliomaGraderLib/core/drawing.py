"""Regions of interest as a user drew them, before anything is inferred."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, Mask, bounding_box
from GliomaGraderLib.core.provenance import Sourced
from GliomaGraderLib.core.vocabulary import TUMOUR_ROLES, Role

# A segment with this much of itself inside another was drawn in it; the rest is a slip of the hand.
_NESTED_FRACTION = 0.9


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    role: Role
    mask: Mask
    is_named: bool = True  # if not, it had only a label value, and `name` is made from that


@dataclass(frozen=True, eq=False)
class Drawing:
    name: str  # for error messages only: it may identify the patient
    grid: Grid
    segments: Sequence[Segment]
    reading: str = "segment names"  # how the roles were decided
    names_enhancement: bool = False  # a named scheme: no enhancing label means no enhancement
    began_complete: bool = (
        False  # as our own full segmentation, so its lack of enhancement is meant
    )
    guessed: bool = False  # the roles were inferred from label values
    automatic: bool = False  # our own automatic outlines, exactly as we made them
    reviewed: bool = False  # a person corrected or accepted them
    transform: Sourced[str] | None = None  # of a NIfTI file whose qform and sform disagree
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # how it was read; no reason to doubt the result

    def tight(self) -> "Drawing":
        """Without empty segments and empty space."""
        drawn = [segment for segment in self.segments if segment.mask.any()]
        if not drawn:
            return replace(self, segments=())
        box = bounding_box(np.logical_or.reduce([segment.mask for segment in drawn]))
        cropped = [replace(segment, mask=segment.mask[box].copy()) for segment in drawn]
        return replace(self, grid=self.grid.cropped(box), segments=cropped)

    def union(self, *roles: Role) -> Mask:
        masks = [segment.mask for segment in self.segments if segment.role in roles]
        return np.asarray(np.logical_or.reduce([np.zeros(self.grid.shape, bool), *masks]))

    def share_inside(self, image: Grid, image_name: str, *, at_least: float) -> float:
        """The share of the drawn voxels that the image covers. Less than `at_least` is refused."""
        if image.holds(self.grid.corner_centres_mm()).all():
            return 1.0
        points_mm = self.grid.points_mm(np.argwhere(self.union(*Role)))
        share = float(image.holds(points_mm).mean())
        if share < at_least:
            raise InputError(
                f"{self.name} lies outside {image_name}, which covers only {share:.0%} of it."
            )
        return share

    def tumour_parts(self) -> dict[Role, Mask]:
        """One role a voxel. The earlier role wins, unless the later one was drawn inside it."""
        drawn = {role: self.union(role) for role in TUMOUR_ROLES}
        parts = {role: mask.copy() for role, mask in drawn.items()}
        for rank, first in enumerate(TUMOUR_ROLES):
            for second in TUMOUR_ROLES[rank + 1 :]:
                shared = drawn[first] & drawn[second]
                size = drawn[second].sum()
                nested = (
                    _NESTED_FRACTION * size <= shared.sum() < _NESTED_FRACTION * drawn[first].sum()
                )
                parts[first if nested else second] &= ~shared
        return parts


@dataclass(frozen=True, eq=False)
class StoredSegment:
    """A segment as a file or the scene holds it."""

    name: str
    value: int
    mask: Mask
    tags: Mapping[str, str]
    is_named: bool = True


def fingerprint(parts: Iterable[tuple[Role, Mask]]) -> str:
    """Changes with any voxel of the tumour's parts, but not with the empty space around them."""
    described = sorted(
        (role.value, zlib.crc32(mask[bounding_box(mask)].tobytes()))
        for role, mask in parts
        if role in TUMOUR_ROLES and mask.any()
    )
    return f"{zlib.crc32(repr(described).encode()):08x}"
