"""One patient, aligned, segmented and measured: all that a model may draw on."""

from dataclasses import dataclass
from functools import cached_property

from GliomaGraderLib.core.geometry import Mask
from GliomaGraderLib.core.measurements import Findings, Measurements
from GliomaGraderLib.measurements.findings import findings_of
from GliomaGraderLib.measurements.mismatch import Mismatch, mismatch_of
from GliomaGraderLib.measurements.opposite_hemisphere import OppositeHemisphere
from GliomaGraderLib.measurements.regions import Sampler, tumour_regions
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation


@dataclass(frozen=True, eq=False)
class Case:
    evidence: Evidence
    segmentation: Segmentation
    masks: dict[str, Mask]  # on the segmentation's grid
    regions: dict[str, Measurements]
    white_matter: WhiteMatter
    age_years: float | None
    sex: str | None
    interval_s: float | None

    @property
    def aligned(self) -> AlignedStudy:
        return self.evidence.aligned

    @cached_property
    def findings(self) -> Findings:
        return findings_of(
            self.segmentation,
            self.evidence,
            self.masks,
            self.regions["whole"]["adc"],
            self._opposite.level("adc"),
            self.mismatch,
        )

    @cached_property
    def mismatch(self) -> Mismatch | None:
        return mismatch_of(self.segmentation, self.evidence, self._opposite)

    @cached_property
    def _opposite(self) -> OppositeHemisphere:
        return OppositeHemisphere(self.segmentation, self.evidence)

    def with_segmentation(self, other: Segmentation) -> "Case":
        return measured_case(
            self.evidence, other, self.white_matter, self.age_years, self.sex, self.interval_s
        )


def measured_case(
    evidence: Evidence,
    segmentation: Segmentation,
    white: WhiteMatter,
    age_years: float | None,
    sex: str | None,
    interval_s: float | None,
) -> Case:
    sampler = Sampler(evidence, segmentation.grid, white)
    masks = tumour_regions(segmentation, sampler)
    regions = sampler.measure(masks, interval_s)
    return Case(evidence, segmentation, masks, regions, white, age_years, sex, interval_s)
