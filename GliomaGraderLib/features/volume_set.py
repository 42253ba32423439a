"""The default model's inputs: age, volumes and ADC ratios, which mean the same on every scanner."""

from GliomaGraderLib.features.feature_set import FeatureSet, Sample, Settings, one_row
from GliomaGraderLib.measurements.case import Case


def _measure(case: Case, settings: Settings) -> Sample:
    # Without a T1c nothing can confirm an enhancing volume, whoever states it.
    confirmed = "enhancing" in case.regions and case.evidence.subtraction is not None
    inputs = {
        "age": case.age_years,
        "whole_ml": case.regions["whole"]["volume_ml"],
        "enhancing_ml": case.regions["enhancing"]["volume_ml"] if confirmed else None,
        "adc_median_ratio": case.findings["adc_median_ratio"],
        "adc_p10_ratio": case.findings["adc_p10_ratio"],
    }
    return Sample(one_row(inputs))


VOLUMES = FeatureSet(_measure, ("t1c", "flair"))
