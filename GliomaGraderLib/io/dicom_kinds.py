"""Which series of a study each DICOM series may be, from its tags."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from GliomaGraderLib.io import series_words
from GliomaGraderLib.io.dicom_files import as_words, quietly
from GliomaGraderLib.io.dicom_index import DicomSeries
from GliomaGraderLib.io.dicom_stack import OTHER_TYPES, slice_count
from GliomaGraderLib.io.series_names import Candidate, candidate_from_name

_SHORTEST_DYNAMIC_SERIES = 4  # frames; two or three are repeats
_FEWEST_STRUCTURAL_SLICES = 8  # fewer are a localiser or a scout


@quietly()
def dicom_candidates(found: Sequence[DicomSeries]) -> list[Candidate[DicomSeries]]:
    return _with_unweighted_partners([_candidate(series) for series in found])


def _candidate(series: DicomSeries) -> Candidate[DicomSeries]:
    named = candidate_from_name(series, series.description)
    kind, cue = _kind(series, named)
    return replace(
        named,
        name=f"{series.number}: {series.description}",
        kind=kind,
        dicom_number=series.number,
        evidence=f"DICOM series {series.number}, by {cue}",
        derived=named.derived or all("DERIVED" in frame.types for frame in series.stack),
        start_s=series.acquisition.start_s,
        is_unknown=named.is_unknown and cue is None,
        b_values=_shells(series, named) if kind == "dwi" else frozenset(),
    )


def _kind(series: DicomSeries, named: Candidate[DicomSeries]) -> tuple[str | None, str | None]:
    """And the cue that decided it: None if nothing says what the series is."""
    first = series.stack[0]
    if series.is_segmentation:
        return "mask", "its class"
    is_colour = series.tag("SamplesPerPixel", 1) != 1
    if series.tag("Modality") != "MR" or first.types & OTHER_TYPES or is_colour:
        return None, "its type"
    timed = _kind_from_timing(series)
    echoes = len({round(frame.echo_ms or 0) for frame in series.stack})
    is_dual_echo_t2 = timed == "t2" and echoes > 1 and series_words.says(series.description, "pd")
    if series_words.names_another_kind(series.description) and not is_dual_echo_t2:
        return None, "its description"
    if "ADC" in first.types or named.kind == "adc":
        return "adc", "its image type or description"
    is_gradient_echo = as_words(series.tag("ScanningSequence")) == {"GR"}
    if _is_weighted(series) or (named.kind == "dwi" and not is_gradient_echo):
        return "dwi", "its b-value or description"
    kind, cue = _structural_kind(named, timed)
    if (slices := slice_count(series.stack)) is not None:
        is_repeated = len(series.stack) >= _SHORTEST_DYNAMIC_SERIES * slices * echoes
        if kind in ("t1", "t1c") and is_repeated and slices > 1:
            return "dynamic", "its repeated frames"
        if slices < _FEWEST_STRUCTURAL_SLICES and kind != "dynamic":
            return None, "its few slices"
    has_agent = any(frame.has_contrast_agent for frame in series.stack)
    says_agent = has_agent or series_words.names_contrast(series.description)
    if kind == "t1" and says_agent and not named.said_pre_contrast:
        return "t1c", "its contrast agent"
    return kind, cue if kind or first.echo_ms else None


def _structural_kind(named: Candidate[DicomSeries], timed: str | None) -> tuple[str | None, str]:
    """A FLAIR is often named T2, and a T1 with an inversion is often named FLAIR."""
    overruled = (named.kind, timed) in (("t2", "flair"), ("flair", "t1"))
    if overruled or named.kind in (None, "dwi", "mask"):
        return timed if named.kind != "dwi" else None, "its timing"
    return named.kind, "its description"


def _kind_from_timing(series: DicomSeries) -> str | None:
    first = series.stack[0]
    repetition_ms = first.number("RepetitionTime")
    inversion_ms = first.number("InversionTime", "InversionTimes")
    echoes_ms = sorted({frame.echo_ms or 0 for frame in series.stack}, reverse=True)
    kinds = (series_words.kind_from_timing(repetition_ms, e, inversion_ms) for e in echoes_ms)
    return next(filter(None, kinds), None)


def _shells(series: DicomSeries, named: Candidate[DicomSeries]) -> frozenset[float]:
    stated = [each.b_value for each in series.weightings.values()]
    if all(b_value is None for b_value in stated):
        return named.b_values
    return series_words.shells(b_value or 0 for b_value in stated)


def _is_weighted(series: DicomSeries) -> bool:
    return any(each.is_weighted for each in series.weightings.values())


def _with_unweighted_partners(
    candidates: list[Candidate[DicomSeries]],
) -> list[Candidate[DicomSeries]]:
    """The b = 0 series of a DWI that was exported by b-value has the timing of a T2."""
    lacking_b0 = {
        _scan(each.source)
        for each in candidates
        if each.kind == "dwi" and all(w.is_weighted for w in each.source.weightings.values())
    }

    def is_partner(candidate: Candidate[DicomSeries]) -> bool:
        series = candidate.source
        is_unnamed = series_words.kind_from_name(series.description) is None
        is_free = is_unnamed and not series_words.names_another_kind(series.description)
        is_magnitude = not series.stack[0].types & (OTHER_TYPES | {"DERIVED"})
        is_like_t2 = candidate.kind in (None, "t2")
        is_silent_dwi = candidate.kind == "dwi" and not candidate.b_values
        may_be = is_silent_dwi or (is_free and is_magnitude and is_like_t2)
        return may_be and _scan(series) in lacking_b0

    return [
        replace(each, kind="dwi", is_unknown=False, b_values=frozenset({0}))
        if is_partner(each)
        else each
        for each in candidates
    ]


def _scan(series: DicomSeries) -> tuple[object, ...]:
    first = series.stack[0]
    place = tuple(np.round([*first.position_mm, *first.spacing_mm, *first.orientation], 1))
    return first.shape, place, round(first.echo_ms or 0), str(series.tag("ScanningSequence"))
