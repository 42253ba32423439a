"""The main job: from a study to its measurements and grade."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.options import Options, split_keywords
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import REGION_TITLES, Progress, silent
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.grading import checks, provenance
from GliomaGraderLib.grading.examination import Examiner
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.regions import unmeasured
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.folder import check_spares_inputs, write_outputs


def grade(
    folder: PathLike | None = None,
    *,
    out: PathLike | None = None,
    dicom: bool = False,
    progress: Progress = silent,
    **keywords: Any,
) -> Result:
    """Measure and grade one study, and with `out` write what the command line writes.

    The keywords are the fields of `options.Images` and `options.Options`, which are named like
    the command line's options. Images are paths or `SimpleITK.Image`s.
    Raises `InputError` for input that is refused.
    """
    images, options = split_keywords({"folder": folder, **keywords})
    model = Model(options.model)
    if out is not None:
        check_writable(Path(out))
    grader = Grader(images, progress, needs_mask=options.uses_folder_mask)
    result, case = grader.grade(options, model)
    if out is not None:
        grader.write(Path(out), options, result, case, dicom=dicom)
    return result


class Grader(Examiner):
    """Puts an examination to a model."""

    def grade(self, options: Options, model: Model | None = None) -> tuple[Result, Case | None]:
        model = model or Model(options.model)
        seen = self.examine(options)
        case, facts, aligned = seen.case, seen.facts, self.aligned
        warnings = [
            *checks.study_warnings(aligned),
            *(seen.drawing.warnings if seen.drawing else ()),
        ]
        warnings += [*(checks.case_warnings(case) if case else ()), *facts.warnings]
        label = hashlib.sha256("".join(aligned.hashes.values()).encode()).hexdigest()[:8]
        result = Result(
            id=str(options.id or f"case-{label}"),
            status="not_graded",
            reason=seen.obstacle,
            grade=None,
            idh=None,
            regions={name: unmeasured() for name in REGION_TITLES} | (case.regions if case else {}),
            other_regions=seen.other_regions,
            warnings=warnings,
            provenance=provenance.record(aligned, options, facts, model, case, seen.drawing),
        )
        if case is None:
            return result, case
        reason = (
            checks.missing_series(aligned, model.card["required_series"], "The model")
            or seen.obstacle
            or model.out_of_range(
                facts.age_years, case.regions["whole"]["volume_ml"], treated=options.treated
            )
            or self.incomplete(case, feature_set(model.card["feature_set"]))
        )
        return (replace(result, reason=reason) if reason else _predicted(result, case, model)), case

    def write(
        self, folder: Path, options: Options, result: Result, case: Case | None, *, dicom: bool
    ) -> None:
        self.progress(0.9, "Writing the report")
        study = self.aligned.study
        check_spares_inputs(
            folder, [options.mask, study.found_mask, *(s.name for s in study.series.values())]
        )
        write_outputs(folder, result, self.aligned, case, dicom=dicom)


def _predicted(result: Result, case: Case, model: Model) -> Result:
    features = feature_set(model.card["feature_set"])
    settings = model.card.get("preprocessing", {})
    table = features.finish(features.sample(case, settings), settings)
    if model.card["feature_set"] == "slices":
        from GliomaGraderLib.models.tissues import tissue_rows

        reason = "This model names the tissues in each slice; it gives no grade."
        return replace(result, reason=reason, tissues=tissue_rows(model, table))
    if (variant := model.variant(table)) is None:
        return replace(
            result, reason=f"The model needs {model.lacking(table)[0]}, which is not known."
        )
    warnings = list(result.warnings)
    if case.age_years is None and model.card.get("limits", {}).get("youngest_years"):
        warnings.append("No age was given: an adult is assumed, and age is not used.")
    assessment, idh = model.assess(variant, table)
    record = result.provenance | {
        "model": result.provenance["model"] | {"variant": variant["name"]}
    }
    return replace(
        result, status="graded", grade=assessment, idh=idh, warnings=warnings, provenance=record
    )
