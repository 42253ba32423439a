"""A region's ADC, always in 10^-6 mm²/s and never normalised."""

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.measurements import AdcStatistics

HISTOGRAM_EDGES = np.arange(0, 3501, 50)
_MIN_VALID_FRACTION = 0.5  # with less, the statistics would be those of another region


def adc_statistics(values: Array | None, white_matter: float | None) -> AdcStatistics:
    """Of a region's voxels; those at or below 0, or outside the map, are invalid."""
    statistics: AdcStatistics = dict.fromkeys(AdcStatistics.__annotations__)  # type: ignore[assignment]
    if values is None or values.size == 0:
        return statistics
    valid = values[values > 0].astype(float)
    statistics["valid_fraction"] = round(valid.size / values.size, 4)
    if valid.size < _MIN_VALID_FRACTION * values.size:
        return statistics
    p5, p10, p25, median, p75, p90 = np.percentile(valid, [5, 10, 25, 50, 75, 90]).round(1).tolist()
    counts = np.histogram(valid.clip(max=HISTOGRAM_EDGES[-1]), HISTOGRAM_EDGES)[0]
    statistics["mean"] = round(float(valid.mean()), 1)
    statistics["median"] = median
    statistics["sd"] = round(float(valid.std()), 1)
    statistics.update({"p5": p5, "p10": p10, "p25": p25, "p75": p75, "p90": p90})
    statistics["histogram"] = {"bin_width": int(HISTOGRAM_EDGES[1]), "counts": counts.tolist()}
    if white_matter:
        statistics["ratio_to_white_matter"] = round(float(valid.mean()) / white_matter, 3)
    return statistics
