"""From an examination to a result."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import REGION_TITLES, Status
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.grading import checks
from GliomaGraderLib.grading.examination import Examination
from GliomaGraderLib.grading.provenance import provenance_of
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.regions import unmeasured
from GliomaGraderLib.models.assessment import assess
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.models.tissues import tissue_rows
from GliomaGraderLib.preprocessing.alignment import AlignedStudy


class Grader:
    """Puts examinations to one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._features = feature_set(model.card.feature_set)

    def grade(self, examination: Examination) -> Result:
        result = self._measurements_only(examination)
        if examination.case is None:
            return result
        if reason := self._reason_not_to_grade(examination, examination.case):
            return replace(result, reason=reason)
        return self._with_prediction(result, examination.case)

    def _measurements_only(self, examination: Examination) -> Result:
        measured = examination.case.regions if examination.case else {}
        return Result(
            id=str(examination.options.id or _neutral_label(examination.aligned)),
            status=Status.NOT_GRADED,
            reason=examination.obstacle,
            grade=None,
            idh=None,
            regions={name: unmeasured() for name in REGION_TITLES} | measured,
            other_regions=examination.other_regions,
            warnings=list(_warnings(examination)),
            provenance=provenance_of(examination, self.model),
        )

    def _reason_not_to_grade(self, examination: Examination, case: Case) -> str | None:
        card = self.model.card
        whole_ml = case.regions["whole"]["volume_ml"]
        return (
            checks.missing_series(case.aligned, card.required_series, "The model")
            or examination.obstacle
            or card.limits.exceeded(case.age_years, whole_ml, treated=examination.options.treated)
            or checks.undrawn_part(case, self._features, examination.network_obstacle)
        )

    def _with_prediction(self, result: Result, case: Case) -> Result:
        card = self.model.card
        sample = self._features.sample(case, card.preprocessing)
        table = self._features.finish(sample, card.preprocessing)
        if card.names_tissues:
            reason = "This model names the tissues in each slice; it gives no grade."
            return replace(result, reason=reason, tissues=tissue_rows(self.model, table))
        if (variant := self.model.variant_for(table)) is None:
            reason = f"The model needs {self.model.lacking(table)[0]}, which is not known."
            return replace(result, reason=reason)
        warnings = list(result.warnings)
        if case.age_years is None and card.limits.youngest_years:
            warnings.append("No age was given: an adult is assumed, and age is not used.")
        grade, idh = assess(self.model, variant, table)
        provenance = result.provenance.copy()
        provenance["model"] = {**provenance["model"], "variant": variant.name}
        return replace(
            result,
            status=Status.GRADED,
            grade=grade,
            idh=idh,
            warnings=warnings,
            provenance=provenance,
        )


def _neutral_label(aligned: AlignedStudy) -> str:
    digest = hashlib.sha256("".join(aligned.hashes.values()).encode()).hexdigest()
    return f"case-{digest[:8]}"


def _warnings(examination: Examination) -> Iterator[str]:
    yield from checks.study_warnings(examination.aligned)
    if examination.drawing:
        yield from examination.drawing.warnings
    if examination.case:
        yield from checks.case_warnings(examination.case)
    yield from examination.facts.warnings
