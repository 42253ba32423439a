"""Age, sex and the T1 to T1c interval, as given or from the DICOM tags."""

from dataclasses import dataclass

from GliomaGraderLib.core.options import LONGEST_INTERVAL_S, OLDEST_YEARS, Options
from GliomaGraderLib.preprocessing.alignment import AlignedStudy


@dataclass(frozen=True)
class PatientFacts:
    age_years: float | None
    sex: str | None
    interval_s: float | None
    warnings: tuple[str, ...]


def patient_facts(aligned: AlignedStudy, options: Options) -> PatientFacts:
    """What the user gave, or else what the DICOM tags say."""
    study = aligned.study
    warnings = []
    age_years = options.age or study.stated("age_years")
    if age_years is not None and age_years > OLDEST_YEARS:
        age_years = None
        warnings.append("The age in the DICOM tags is impossible and was not used.")
    interval_s = options.interval
    if interval_s is None and {"t1", "t1c"} <= set(aligned.images):
        before, after = (study.series[name].acquisition.start_s for name in ("t1", "t1c"))
        if before is not None and after is not None and 0 < after - before <= LONGEST_INTERVAL_S:
            interval_s = round(after - before, 1)
    return PatientFacts(age_years, options.sex or study.stated("sex"), interval_s, tuple(warnings))
