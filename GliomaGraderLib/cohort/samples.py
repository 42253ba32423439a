"""A cohort's samples, cached by the content of each patient's files."""

import io
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.entries import Member
from GliomaGraderLib.cohort.parallel import Failure, for_each
from GliomaGraderLib.cohort.table_prediction import row_table
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import split_keywords
from GliomaGraderLib.core.vocabulary import Progress
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample, Settings
from GliomaGraderLib.grading.examination import Examiner
from GliomaGraderLib.io.paths import check_writable, staged


def default_cache() -> Path:
    root = (
        os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    )
    return Path(root, "glioma-grader")


def cohort_samples(
    members: Sequence[Member],
    features: str,
    settings: Settings,
    cache: Path,
    progress: Progress,
    **where: Any,
) -> list[Sample | Failure]:
    if features == "volumes" and not any(member.has_images for member in members):
        return [_from_row(member) for member in members]
    check_writable(cache)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds pieces of patients' images
    job = partial(_cached, features, dict(settings), cache.absolute())
    return [
        o if isinstance(o, Failure) else _loaded(o)
        for o in for_each(job, members, progress, **where)
    ]


def _from_row(member: Member) -> Sample | Failure:
    try:
        table = row_table(member.row, ("age", "whole_ml", "enhancing_ml"))
    except InputError as error:
        return Failure(str(error))
    complete = {"whole_ml", "enhancing_ml"} <= set(table) and not member.problem
    return (
        Sample(table)
        if complete
        else Failure(member.problem or "It has neither images nor both volumes.")
    )


def _cached(features: str, settings: Settings, cache: Path, member: Member) -> Path:
    path = cache / f"{member.fingerprint(features, settings)}.npz"
    if not path.exists():
        sample, packed = _measured(features, settings, member), io.BytesIO()
        names, values = np.array(list(sample.columns), str), np.array(list(sample.columns.values()))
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


def _measured(features: str, settings: Settings, member: Member) -> Sample:
    images, options = split_keywords(dict(member.keywords))
    chosen = feature_set(features)
    case = Examiner(images, needs_mask=options.uses_folder_mask).case_for(options, chosen)
    return chosen.sample(case, settings)
