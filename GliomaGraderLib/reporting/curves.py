"""A result's curves, for the report's charts and for Slicer's plots."""

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, LABELS, REGION_TITLES
from GliomaGraderLib.reporting.charts import Curve

# The titles of the x and y axes.
ADC_AXES = (f"ADC, {ADC_UNIT_TEXT}", "% of the region")
WASH_IN_AXES = ("Time, s", "Relative enhancement")
TISSUE_AXES = ("Above the lowest slice, mm", "Probability")


def adc_histograms(result: Result) -> dict[str, Curve]:
    """Bin centres, and the percentage of the region in each bin."""
    curves: dict[str, Curve] = {}
    for name in ("solid", "whole"):
        if histogram := result.regions[name]["adc"]["histogram"]:
            counts = histogram["counts"]
            width = histogram["bin_width"]
            centres = [(n + 0.5) * width for n in range(len(counts))]
            curves[REGION_TITLES[name]] = (centres, [100 * count / sum(counts) for count in counts])
    return curves


def wash_in_curves(result: Result) -> dict[str, Curve]:
    return {
        REGION_TITLES[name]: (curve["times_s"], curve["relative"])
        for name, region in result.regions.items()
        if (curve := region["enhancement"]["wash_in"])
    }


def tissue_curves(result: Result) -> dict[str, Curve]:
    if not (rows := result.tissues):
        return {}
    heights_mm = [row["height_mm"] - rows[0]["height_mm"] for row in rows]
    return {role: (heights_mm, [row[f"p_{role}"] for row in rows]) for role in LABELS}
