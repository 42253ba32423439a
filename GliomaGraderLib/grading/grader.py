"""From an examination to a result."""

import hashlib
from dataclasses import replace

from GliomaGraderLib.core.measurements import Findings
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import REGION_TITLES, SERIES_TITLES, Status
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Columns
from GliomaGraderLib.grading.examination import Examination
from GliomaGraderLib.grading.gate import Needs, Verdict
from GliomaGraderLib.grading.notes import notes_about
from GliomaGraderLib.grading.provenance import provenance_of
from GliomaGraderLib.grading.warnings import warnings_about
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.regions import unmeasured
from GliomaGraderLib.models.assessment import assess
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.models.table import known_columns
from GliomaGraderLib.models.tissues import tissue_rows
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.reporting.summary import summary


class Grader:
    """Puts examinations to one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._features = feature_set(model.card.feature_set)

    def grade(self, examination: Examination) -> Result:
        verdict = examination.verdict(self._needs(examination.aligned))
        if verdict.reason:
            # The parts of an ROI that has failed a check are not worth a dispute.
            examination = replace(examination, dispute=None)
        result = self._measurements_only(examination, verdict)
        case = examination.case
        if case is None or verdict.reason:
            return result
        if reason := self.model.card.limits.exceeded(
            case.age_years, case.regions["whole"]["volume_ml"], treated=examination.options.treated
        ):
            return replace(result, reason=reason)
        return self._with_prediction(result, examination, case)

    def _needs(self, aligned: AlignedStudy) -> Needs:
        """Those of the best variant whose series were given: a faulty one is not passed over."""
        card = self.model.card
        given = set(aligned.study.series)
        fitting = (each for each in card.variants if given.issuperset(each.required_series))
        variant = next(fitting, card.variants[0])
        series = (*card.required_series, *variant.required_series)
        return Needs(series, self._features.needs_enhancement and "t1c" in series, "The model")

    def _measurements_only(self, examination: Examination, verdict: Verdict) -> Result:
        case = examination.case
        overridden = [f"A failed check was overridden. {reason}" for reason in verdict.overridden]
        warnings = [each for each in warnings_about(examination) if each != verdict.reason]
        return Result(
            id=str(examination.options.id or neutral_label(examination.aligned)),
            status=Status.NOT_GRADED,
            reason=verdict.reason,
            grade=None,
            idh=None,
            findings=_findings(examination, verdict),
            regions={name: unmeasured() for name in REGION_TITLES} | (case.regions if case else {}),
            other_regions=examination.other_regions,
            warnings=[*overridden, *warnings],
            notes=list(notes_about(examination)),
            provenance=provenance_of(examination, self.model, verdict.overridden),
        )

    def _with_prediction(self, result: Result, examination: Examination, case: Case) -> Result:
        card = self.model.card
        table = self._table(case)
        if card.names_tissues:
            reason = "This model names the tissues in each slice; it gives no grade."
            return replace(result, reason=reason, tissues=tissue_rows(self.model, table))
        if (variant := self.model.variant_for(table)) is None:
            return replace(result, reason=self._lacking(table, case))
        warnings = list(result.warnings)
        if case.age_years is None and card.limits.youngest_years:
            warnings.append("No age was given: an adult is assumed, and age is not used.")
        grade, idh = assess(self.model, variant, table, self._rival_table(examination, case))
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

    def _table(self, case: Case) -> Columns:
        settings = self.model.card.preprocessing
        return self._features.finish(self._features.sample(case, settings), settings)

    def _rival_table(self, examination: Examination, case: Case) -> Columns | None:
        """Stating that there is no enhancement settles a dispute; the warning stays."""
        settled = examination.options.no_enhancement or not self._features.needs_enhancement
        if examination.dispute is None or settled:
            return None
        return self._table(replace(case, segmentation=examination.dispute.rival))

    def _lacking(self, table: Columns, case: Case) -> str:
        card = self.model.card
        absent = [
            name for name in card.variants[0].required_series if name not in case.aligned.images
        ]
        if absent:
            return (
                f"The model needs a {SERIES_TITLES[absent[0]]}, or else ADC and the patient's age."
            )
        return f"The model needs {self.model.lacking(known_columns(table))[0]}, which is not known."


def _findings(examination: Examination, verdict: Verdict) -> Findings | None:
    if (case := examination.case) is None:
        return None
    findings = case.findings.copy()
    if examination.dispute:
        findings["disputed_centre_mm"] = examination.dispute.centre_mm.round(1).tolist()
    is_lesion = not verdict.reason or examination.roi_is_sound()
    findings["summary"] = summary(findings, case.regions, is_lesion=is_lesion)
    return findings


def neutral_label(aligned: AlignedStudy) -> str:
    digest = hashlib.sha256("".join(aligned.hashes.values()).encode()).hexdigest()
    return f"case-{digest[:8]}"
