"""The tumour's three parts, and how much of them is known."""

from dataclasses import dataclass, field

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask
from GliomaGraderLib.core.vocabulary import LABELS, Origin, Role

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

    @property
    def outline(self) -> Mask:
        return self.labels > 0

    @property
    def enhancing(self) -> Mask:
        return np.asarray(self.labels == ENHANCING_LABEL)

    def ml(self, mask: Mask) -> float:
        return float(np.count_nonzero(mask) * self.grid.voxel_ml)
