"""One patient, aligned and segmented: all that a model may draw on, measured when asked."""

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
    white_matter: WhiteMatter
    age_years: float | None
    sex: str | None
    interval_s: float | None

    @property
    def aligned(self) -> AlignedStudy:
        return self.evidence.aligned

    @cached_property
    def masks(self) -> dict[str, Mask]:
        """On the segmentation's grid."""
        return tumour_regions(self.segmentation, self._sampler)

    @cached_property
    def regions(self) -> dict[str, Measurements]:
        return self._sampler.measure(self.masks, self.interval_s)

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

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.evidence, self.segmentation.grid, self.white_matter)
