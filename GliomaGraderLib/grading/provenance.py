"""Recording what went into a result."""

from collections.abc import Sequence
from typing import TypeVar

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.provenance import (
    BrainSource,
    MaskRecord,
    ModelRecord,
    Provenance,
    SeriesRecord,
    Sourced,
    ValueSource,
    WhiteMatterRecord,
)
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.grading.examination import Examination
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.networks.brain import Brain
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.study import content_hash
from GliomaGraderLib.preprocessing.white_matter import WhiteMatter

T = TypeVar("T")


def provenance_of(examination: Examination, model: Model, overridden: Sequence[str]) -> Provenance:
    aligned = examination.aligned
    options = examination.options
    facts = examination.facts
    case = examination.case
    return {
        "software": f"GliomaGrader {__version__}",
        "model": _model(model),
        "reference_series": aligned.study.reference,
        "series": {name: _series(aligned, name) for name in aligned.study.series},
        "brain": _brain_source(aligned.brain),
        "mask": _mask(examination.drawing) if examination.drawing else None,
        "segmentation": case.segmentation.origin if case else None,
        "reviewed": case is not None and case.segmentation.reviewed,
        "white_matter": _white_matter(case.white_matter) if case else None,
        "age_years": _sourced(facts.age_years, given=options.age),
        "sex": _sourced(facts.sex, given=options.sex),
        "interval_s": _sourced(facts.interval_s, given=options.interval),
        "no_enhancement": options.no_enhancement,
        "treated": options.treated,
        "trust_series": aligned.trust_series,
        "trust_roi": options.trust_roi,
        "overridden_checks": list(overridden),
    }


def _model(model: Model) -> ModelRecord:
    return {
        "name": model.card.name,
        "version": model.card.version,
        "target": model.card.target,
        "caveats": model.card.caveats,
        "sha256": model.hash,
    }


def _series(aligned: AlignedStudy, name: str) -> SeriesRecord:
    series = aligned.study.series[name]
    motion = aligned.motions.get(name)
    record: SeriesRecord = {
        "sha256": aligned.hashes[name],
        "identified_by": series.evidence,
        "voxel_mm": [round(step, 3) for step in series.image.GetSpacing()],
        "used": name in aligned.images,
        "moved_mm": round(motion.shift_mm, 2) if motion else 0.0,
        "rotated_degrees": round(motion.rotation_degrees, 2) if motion else 0.0,
    }
    if series.acquisition.files:
        is_scanners_map = name == "adc" and not series.b_values
        record["philips_scaling"] = "displayed" if is_scanners_map else "precise"
    if series.transform:
        record["transform"] = series.transform
    if name == "adc":
        b_values = sorted(set(series.b_values)) if series.b_values else None
        record["unit"] = {"value": aligned.adc_unit, "source": aligned.adc_unit_source}
        record["b_values"] = {"value": b_values, "source": series.b_values_source}
    return record


def _brain_source(brain: Brain) -> BrainSource:
    if brain.stripped:
        return BrainSource.STRIPPED_INPUT
    return BrainSource.NETWORK if brain.found else BrainSource.THRESHOLD


def _mask(drawing: Drawing) -> MaskRecord:
    record: MaskRecord = {
        "sha256": content_hash(drawing.grid, *(segment.mask for segment in drawing.segments)),
        "labels": drawing.reading,
        "labels_source": ValueSource.LABEL_VALUES if drawing.guessed else ValueSource.GIVEN,
    }
    if drawing.transform:
        record["transform"] = drawing.transform
    return record


def _white_matter(white: WhiteMatter) -> WhiteMatterRecord:
    adc = white.levels.get("adc")
    return {
        "source": white.source,
        "volume_ml": white.volume_ml,
        "adc": round(adc, 1) if adc else None,
    }


def _sourced(value: T | None, *, given: T | None) -> Sourced[T]:
    if value is None:
        return {"value": None, "source": None}
    return {
        "value": value,
        "source": ValueSource.DICOM_TAGS if given is None else ValueSource.GIVEN,
    }
