"""One patient, aligned, segmented and measured: all that a model may draw on."""

from dataclasses import dataclass

from GliomaGraderLib.core.geometry import Mask
from GliomaGraderLib.core.measurements import Measurements
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter
from GliomaGraderLib.segmentation.parts import Segmentation


@dataclass(frozen=True, eq=False)
class Case:
    aligned: AlignedStudy
    segmentation: Segmentation
    masks: dict[str, Mask]  # on the segmentation's grid
    regions: dict[str, Measurements]
    white_matter: WhiteMatter
    age_years: float | None
    sex: str | None
    interval_s: float | None
