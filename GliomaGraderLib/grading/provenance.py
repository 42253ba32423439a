"""What went into a result, and what was inferred. It holds hashes, never names or paths."""

from dataclasses import dataclass
from typing import Any

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.options import LONGEST_INTERVAL_S, OLDEST_YEARS, Options
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.study import content_hash

_TAGS = "DICOM tags"


@dataclass(frozen=True)
class Facts:
    age_years: float | None
    sex: str | None
    interval_s: float | None
    warnings: tuple[str, ...]


def patient_facts(aligned: AlignedStudy, options: Options) -> Facts:
    """What the user gave, or else what the DICOM tags say."""
    study, warnings = aligned.study, []
    age_years = options.age or study.stated("age_years")
    if age_years is not None and age_years > OLDEST_YEARS:
        age_years = None
        warnings.append("The age in the DICOM tags is impossible and was not used.")
    interval_s = options.interval
    if interval_s is None and {"t1", "t1c"} <= set(aligned.images):
        before, after = (study.series[name].acquisition.start_s for name in ("t1", "t1c"))
        if before is not None and after is not None and 0 < after - before <= LONGEST_INTERVAL_S:
            interval_s = round(after - before, 1)
        else:
            warnings.append("The enhancement slope is waiting for the T1 to T1c interval.")
    return Facts(age_years, options.sex or study.stated("sex"), interval_s, tuple(warnings))


def record(
    aligned: AlignedStudy,
    options: Options,
    facts: Facts,
    model: Model,
    case: Case | None,
    drawing: Drawing | None,
) -> dict[str, Any]:
    mask = drawing and {
        "sha256": content_hash(drawing.grid, *(segment.mask for segment in drawing.segments)),
        "labels": drawing.reading,
        "labels_source": "inferred from the values" if drawing.guessed else "given",
    }
    white = case and {
        "source": case.white_matter.source,
        "volume_ml": case.white_matter.volume_ml,
        "adc": round(adc, 1) if (adc := case.white_matter.levels.get("adc")) else None,
    }
    return {
        "software": f"GliomaGrader {__version__}",
        "model": {key: model.card.get(key) for key in ("name", "version", "target", "caveats")}
        | {"sha256": model.hash},
        "reference_series": aligned.study.reference,
        "series": {name: _series(aligned, name) for name in aligned.study.series},
        "brain": "skull-stripped input"
        if aligned.brain.stripped
        else "network"
        if aligned.brain.found
        else "threshold",
        "mask": mask,
        "segmentation": case and case.segmentation.origin,
        "white_matter": white,
        "age_years": _sourced(facts.age_years, options.age),
        "sex": _sourced(facts.sex, options.sex),
        "interval_s": _sourced(facts.interval_s, options.interval),
        "no_enhancement": options.no_enhancement,
        "treated": options.treated,
        "trust_series": aligned.trust_series,
    }


def _sourced(value: Any, given: Any) -> dict[str, Any]:
    return {
        "value": value,
        "source": None if value is None else _TAGS if given is None else "given",
    }


def _series(aligned: AlignedStudy, name: str) -> dict[str, Any]:
    series, motion = aligned.study.series[name], aligned.motions.get(name)
    entry: dict[str, Any] = {
        "sha256": aligned.hashes[name],
        "identified_by": series.evidence,
        "voxel_mm": [round(step, 3) for step in series.image.GetSpacing()],
        "used": name in aligned.images,
        "moved_mm": round(motion.shift_mm, 2) if motion else 0.0,
        "rotated_degrees": round(motion.rotation_degrees, 2) if motion else 0.0,
    }
    if series.acquisition.files:
        entry["philips_scaling"] = (
            "displayed" if name == "adc" and not series.b_values else "precise"
        )
    if name == "adc":
        entry["unit"] = {"value": aligned.adc_unit, "source": aligned.adc_unit_source}
        b_values = sorted(set(series.b_values)) if series.b_values else None
        entry["b_values"] = {"value": b_values, "source": series.b_values_source}
    return entry
