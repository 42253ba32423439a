"""A cohort's samples, cached by the content of each patient's files."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.fingerprints import fingerprint
from GliomaGraderLib.cohort.parallel import Failure, for_each
from GliomaGraderLib.cohort.table_prediction import row_table
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request, Workers
from GliomaGraderLib.core.vocabulary import Progress
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample, Settings, one_row
from GliomaGraderLib.grading.examination import examine
from GliomaGraderLib.io.paths import check_writable, staged


def default_cache() -> Path:
    return user_cache_path("glioma-grader", appauthor=False, opinion=False)


def cohort_samples(
    entries: Sequence[Entry],
    features: str,
    settings: Settings,
    cache: Path,
    progress: Progress,
    workers: Workers,
) -> list[Sample | Failure]:
    if features == "volumes" and not any(entry.has_images for entry in entries):
        return [_from_row(entry) for entry in entries]
    check_writable(cache)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds pieces of patients' images
    job = partial(_cached, features, dict(settings), cache.absolute())
    cached = for_each(job, entries, progress, workers)
    return [each if isinstance(each, Failure) else _loaded(each) for each in cached]


def _from_row(entry: Entry) -> Sample | Failure:
    try:
        table = row_table(entry.row, ("age", "whole_ml", "enhancing_ml"))
    except InputError as error:
        return Failure(str(error))
    complete = {"whole_ml", "enhancing_ml"} <= set(table) and not entry.problem
    return (
        Sample(table)
        if complete
        else Failure(entry.problem or "It has neither images nor both volumes.")
    )


def _cached(features: str, settings: Settings, cache: Path, entry: Entry) -> Path:
    path = cache / f"{fingerprint(entry, features, settings)}.npz"
    if not path.exists():
        sample = _measured(features, settings, entry)
        packed = io.BytesIO()
        names = np.array(list(sample.columns), str)
        values = np.array(list(sample.columns.values()))
        np.savez_compressed(packed, names=names, values=values, allow_pickle=False, **sample.arrays)
        with staged(cache) as scratch:
            (scratch / path.name).write_bytes(packed.getvalue())
    return path


def _loaded(path: Path) -> Sample:
    with np.load(path, allow_pickle=False) as stored:
        arrays = dict(stored)
    return Sample(
        dict(zip(arrays.pop("names").tolist(), arrays.pop("values"), strict=True)), arrays
    )


def _measured(features: str, settings: Settings, entry: Entry) -> Sample:
    chosen = feature_set(features)
    case = examine(Request.from_keywords(entry.keywords)).case_for(chosen)
    sample = chosen.sample(case, settings)
    # Whatever its features, a model's limits need each patient's age, which may come from tags.
    return Sample(sample.columns, sample.arrays | one_row({"age": case.age_years}))
