"""The tumour's three parts, and how much of them is known."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded
from GliomaGraderLib.core.vocabulary import LABELS, Origin, Role
from GliomaGraderLib.io.masks import segment_tags

CORE_LABEL = LABELS[Role.NON_ENHANCING]
OEDEMA_LABEL = LABELS[Role.OEDEMA]
ENHANCING_LABEL = LABELS[Role.ENHANCING]
# Less enhancement than either marks out no mass that could be told from oedema around it.
_LITTLE_ENHANCEMENT_ML = 1.0
_LITTLE_ENHANCING_SHARE = 0.02


def hardly_enhances(enhancing_ml: float, whole_ml: float) -> bool:
    return enhancing_ml < max(_LITTLE_ENHANCEMENT_ML, _LITTLE_ENHANCING_SHARE * whole_ml)


@dataclass(frozen=True, eq=False)
class Segmentation:
    grid: Grid
    labels: Array
    origin: Origin
    enhancement_known: bool = True
    core_known: bool = True  # if not, the core's label marks oedema too
    added: dict[Role, Mask] = field(default_factory=dict)  # what the user did not draw
    notes: tuple[str, ...] = ()
    reviewed: bool = False  # a person corrected or accepted it

    @property
    def outline(self) -> Mask:
        return self.labels > 0

    @property
    def enhancing(self) -> Mask:
        return np.asarray(self.labels == ENHANCING_LABEL)

    @property
    def core(self) -> Mask:
        return self.outline & (self.labels != OEDEMA_LABEL)

    @cached_property
    def has_enhancing_mass(self) -> bool:
        return not hardly_enhances(self.ml(self.enhancing), self.ml(self.outline))

    @property
    def tumour(self) -> Mask:
        """The core of an enhancing mass. Without one, all of the abnormality is the tumour."""
        return self.core if self.has_enhancing_mass else self.outline

    @property
    def parts(self) -> dict[Role, Mask]:
        """Without the enhancing one where that is unknown: empty, it would say there is none."""
        roles = [role for role in LABELS if self.enhancement_known or role != Role.ENHANCING]
        return {role: self.labels == LABELS[role] for role in roles}

    def on(self, grid: Grid) -> "Segmentation":
        """On another grid, without what was added."""
        return replace(self, grid=grid, labels=regridded(self.labels, self.grid, grid), added={})

    def tags(self) -> dict[str, str]:
        return segment_tags(
            self.parts,
            complete=self.enhancement_known,
            automatic=self.origin == Origin.AUTOMATIC,
            reviewed=self.reviewed,
        )

    def ml(self, mask: Mask) -> float:
        return float(np.count_nonzero(mask) * self.grid.voxel_ml)
