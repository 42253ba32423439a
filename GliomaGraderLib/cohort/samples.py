"""A cohort's samples, cached by the content of each patient's files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from GliomaGraderLib.cohort.cache import default_cache, load_arrays, store_arrays
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.examining import examine_entry
from GliomaGraderLib.cohort.failures import for_each_study
from GliomaGraderLib.cohort.fingerprints import fingerprint
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.reviewed import edit_hash, edit_of
from GliomaGraderLib.cohort.table_prediction import row_table
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.vocabulary import Progress
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample, Settings, one_row
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.measurements.case import Case

VOLUME_COLUMNS = ("age", "whole_ml", "enhancing_ml")


def cohort_samples(
    entries: Sequence[Entry],
    features: str,
    settings: Settings,
    cache: PathLike | None,
    progress: Progress,
    workers: Workers,
) -> list[Sample | Failure]:
    if features == "volumes" and not any(entry.has_images for entry in entries):
        return [_from_row(entry) for entry in entries]
    folder = Path(cache or default_cache()).absolute()
    check_writable(folder)
    job = partial(_cached, features, dict(settings), folder, default_cache())
    cached = for_each_study(job, entries, progress, workers, folder)
    return [each if isinstance(each, Failure) else _loaded(each) for each in cached]


def _from_row(entry: Entry) -> Sample | Failure:
    try:
        table = row_table(entry.row, VOLUME_COLUMNS)
    except InputError as error:
        return Failure(str(error))
    if {"whole_ml", "enhancing_ml"} <= set(table):
        return Sample(table)
    return Failure("It has neither images nor both volumes.")


def _cached(features: str, settings: Settings, cache: Path, outlines: Path, entry: Entry) -> Path:
    edit = edit_of(entry.case_folders)
    path = cache / f"{fingerprint(entry, edit_hash(edit), features, settings)}.npz"
    if not path.exists():
        chosen = feature_set(features)
        case = examine_entry(entry, edit, outlines)[1].case_for(chosen)
        sample = chosen.sample(case, settings)
        columns = {
            "names": np.array(list(sample.columns), str),
            "values": np.array(list(sample.columns.values())),
        }
        store_arrays(path, columns | sample.arrays | _facts(case))
    return path


def _facts(case: Case) -> dict[str, Array]:
    """Whatever its features, a model's limits need each patient's age, which may come from tags."""
    return one_row({"age": case.age_years, "reviewed": case.segmentation.reviewed}) | {
        "outline": np.array([str(case.segmentation.origin)])
    }


def _loaded(path: Path) -> Sample:
    arrays = load_arrays(path)
    return Sample(
        dict(zip(arrays.pop("names").tolist(), arrays.pop("values"), strict=True)), arrays
    )
