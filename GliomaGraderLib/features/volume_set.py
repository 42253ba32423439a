"""The default model's inputs: age and two volumes, which mean the same on every scanner."""

from GliomaGraderLib.features.feature_set import FeatureSet, Sample, Settings, one_row
from GliomaGraderLib.measurements.case import Case


def _measure(case: Case, settings: Settings) -> Sample:
    volumes = {f"{name}_ml": case.regions[name]["volume_ml"] for name in ("whole", "enhancing")}
    return Sample(one_row({"age": case.age_years, **volumes}))


VOLUMES = FeatureSet(_measure, ("t1c", "flair"))
