"""The tumour's three parts, and how much of them is known."""

from dataclasses import dataclass, field

import numpy as np

from GliomaGraderLib.core.geometry import Array, Grid, Mask
from GliomaGraderLib.core.vocabulary import Origin, Role


@dataclass(frozen=True, eq=False)
class Segmentation:
    grid: Grid
    labels: Array  # 1 non-enhancing core, 2 oedema, 3 enhancing
    origin: Origin
    enhancement_known: bool = True
    core_known: bool = True
    obstacle: str | None = None  # why no grade may rest on it
    added: dict[Role, Mask] = field(default_factory=dict)  # what the user did not draw
    notes: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return self.enhancement_known and self.obstacle is None

    def ml(self, mask: Mask) -> float:
        return float(np.count_nonzero(mask) * self.grid.voxel_ml)
