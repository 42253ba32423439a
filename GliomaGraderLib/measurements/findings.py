"""What is found about the tumour as a whole."""

from collections.abc import Mapping

from GliomaGraderLib.core.geometry import Mask
from GliomaGraderLib.core.measurements import AdcStatistics, Findings
from GliomaGraderLib.measurements import location, size
from GliomaGraderLib.measurements.hot_spot import hot_spot
from GliomaGraderLib.measurements.lesions import lesions_of, separate_parts
from GliomaGraderLib.measurements.mismatch import Mismatch
from GliomaGraderLib.segmentation.evidence import Evidence
from GliomaGraderLib.segmentation.parts import Segmentation


def findings_of(
    segmentation: Segmentation,
    evidence: Evidence,
    masks: Mapping[str, Mask],
    whole_adc: AdcStatistics,
    opposite_adc: float | None,
    mismatch: Mismatch | None,
) -> Findings:
    """Without the summary and a dispute, which depend on the checks."""
    grid = segmentation.grid
    whole, solid = masks["whole"], masks["solid"]
    adc = evidence.aligned.images.get("adc")
    anatomy = evidence.anatomy if evidence.aligned.shows_brain else None
    lobes = location.lobe_shares(location.sample_mm(whole, grid), anatomy) if anatomy else None
    has_mass = segmentation.has_enhancing_mass
    _, largest = next(separate_parts(whole, grid))

    def ratio(value: float | None) -> float | None:
        return round(value / opposite_adc, 3) if value and opposite_adc else None

    return {
        "summary": None,
        "main_lobe": max(lobes, key=lobes.__getitem__) if lobes else None,
        "lobes": lobes,
        "size": size.extents(largest, grid),
        "reach": location.reach(whole, grid, anatomy) if anatomy else None,
        "core_reach": location.reach(segmentation.core, grid, anatomy)
        if anatomy and has_mass
        else None,
        "hardly_enhances": not has_mass if segmentation.enhancement_known else None,
        "necrotic_share": round(float(1 - solid.sum() / segmentation.tumour.sum()), 3),
        "lesions": lesions_of(segmentation, anatomy),
        "adc_hot_spot": None if adc is None else hot_spot(adc, solid, whole, grid),
        "adc_median_ratio": ratio(whole_adc["median"]),
        "adc_p10_ratio": ratio(whole_adc["p10"]),
        "mismatch_fraction": mismatch.fraction if mismatch else None,
        "disputed_centre_mm": None,
    }
