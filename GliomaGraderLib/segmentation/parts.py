"""The tumour's three parts, and how much of them is known."""

from dataclasses import dataclass, field, replace

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded
from GliomaGraderLib.core.vocabulary import LABELS, Origin, Role
from GliomaGraderLib.io.masks import segment_tags

CORE_LABEL = LABELS[Role.NON_ENHANCING]
OEDEMA_LABEL = LABELS[Role.OEDEMA]
ENHANCING_LABEL = LABELS[Role.ENHANCING]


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
