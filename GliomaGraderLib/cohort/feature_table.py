"""A cohort's radiomics, one row a patient, with the settings beside it."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.aligned_export import check_spares_studies, export_aligned
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.own_columns import OwnColumns
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.reviewed import read_reviewed_cohort
from GliomaGraderLib.cohort.samples import cohort_samples
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import tell
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import (
    ADC_UNIT_TEXT,
    DEFAULT_BIN_WIDTH,
    Progress,
    Status,
    silent,
)
from GliomaGraderLib.features import by_region, pyradiomics, texture
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.features.normalisations import (
    DEFAULT_NORMALISATION,
    DEFAULT_SPACING_MM,
    NORMALISATIONS,
)
from GliomaGraderLib.io.output_files import check_spares, write_outputs
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.sheets import csv_text

MEASURED = "measured"
_FIRST_COLUMNS = ("id", "status", "reason", "outline", "reviewed", "age")


def cohort_features(
    cohort: Cohort,
    *,
    out: PathLike,
    normalisation: str = DEFAULT_NORMALISATION,
    resample_mm: float | None = DEFAULT_SPACING_MM,
    bin_width: float = DEFAULT_BIN_WIDTH,
    bin_count: int | None = None,
    per_slice: bool = False,
    parameters: PathLike | None = None,
    aligned: PathLike | None = None,
    cache: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """The 107 standard radiomics features of each series in each region, for a whole cohort.

    Outlines that were reviewed in a batch of these studies are used.

    Args:
        cohort: A CSV or Excel sheet, a folder of study folders, or a batch's folder.
        out: A CSV file. The settings go beside it: `features.settings.json` for `features.csv`.
        normalisation: "z-score" within the brain outside the tumour, "white-matter" or "none".
            ADC is physical, and stays as it is.
        resample_mm: The isotropic spacing. With None or 0, that of each segmentation.
        bin_width: The width of a grey level.
        bin_count: A fixed number of grey levels, instead of a width.
        per_slice: Take neighbours within the slice only, like pyradiomics' `force2D`.
        parameters: A pyradiomics parameter file, whose features of the whole tumour are added.
            It needs pyradiomics.
        aligned: A folder for each patient's aligned series, mask and transforms.
        cache: A folder for each patient's features. By default, one in the user's cache.
        jobs: How many cases run at once. By default, one for each core, up to four.
        scheduler: The address of a Dask scheduler, to run the cases there.
        progress: Called with the fraction done and what is happening.

    Returns:
        The rows, with columns such as `t1c_core_original_glcm_Contrast`. A case whose outline or
        series fail a check has the status "failed" and a `reason`.

    Raises:
        InputError: A setting is impossible, the cohort cannot be read, or `out` cannot be written.

    Example:
        >>> rows = cohort_features("cohort/cases.csv", out="features.csv", resample_mm=2)
        >>> contrast = rows[0]["t1c_core_original_glcm_Contrast"]
    """
    table = Path(out)
    settings: dict[str, Any] = {
        "normalisation": normalisation,
        "resample_mm": resample_mm or None,
        **({"bin_width": bin_width} if bin_count is None else {"bin_count": bin_count}),
        "per_slice": per_slice,
        **({} if parameters is None else {"pyradiomics": pyradiomics.read_parameters(parameters)}),
    }
    _check(table, settings)
    check_spares([cohort], [table, settings_file(table)])
    for folder in filter(None, (table.parent, aligned)):
        check_writable(Path(folder))
    listing = read_reviewed_cohort(cohort, skip=Path(aligned) if aligned else table)
    if aligned is not None:
        check_spares_studies(listing.entries, Path(aligned))
    own = OwnColumns(listing)
    notes = [*listing.notes, *own.notes]
    tell(notes)
    workers = Workers(jobs, scheduler)
    samples = cohort_samples(listing.entries, "radiomics", settings, cache, progress, workers)
    pairs = list(zip(listing.entries, samples, strict=True))
    facts = own.added_to([_facts(entry, sample) for entry, sample in pairs], listing.entries)
    rows = [each | _features(sample) for each, sample in zip(facts, samples, strict=True)]
    files = {
        table.name: csv_text(rows, [*_FIRST_COLUMNS, *max(rows, key=len, default={})]),
        settings_file(table).name: _described(settings, notes),
    }
    write_outputs(table.parent, files)
    if aligned is not None:
        export_aligned(listing.entries, Path(aligned), progress, workers)
    return rows


def settings_file(table: Path) -> Path:
    return table.with_suffix(".settings.json")


def _check(table: Path, settings: dict[str, Any]) -> None:
    if table.suffix.lower() != ".csv":
        raise InputError(f"A cohort's features are a table, so {table} must end in .csv.")
    if settings["normalisation"] not in NORMALISATIONS:
        raise InputError(f"The normalisation must be one of {', '.join(NORMALISATIONS)}.")
    if not 0 <= (spacing_mm := settings["resample_mm"] or 0) < math.inf:
        raise InputError(f"The resampling spacing must be above 0 mm, not {spacing_mm:g}.")
    # Bins that no image could have are refused now, and not for each patient.
    if "bin_count" in settings:
        texture.levels_of_count(np.zeros(1), settings["bin_count"])
    else:
        texture.levels_of_width(np.zeros(1), settings["bin_width"])


def _facts(entry: Entry, sample: Sample | Failure) -> dict[str, Any]:
    if isinstance(sample, Failure):
        return {"id": entry.id, "status": Status.FAILED, "reason": sample.reason}
    known = {name: values.item() for name, values in sample.arrays.items()}
    return {
        "id": entry.id,
        "status": MEASURED,
        "reason": None if sample.columns else "The tumour is too small for texture.",
        "outline": known["outline"],
        "reviewed": bool(known["reviewed"]),
        "age": known.get("age"),
    }


def _features(sample: Sample | Failure) -> dict[str, float]:
    columns = {} if isinstance(sample, Failure) else sample.columns
    return {name: values.item() for name, values in columns.items()}


def _described(settings: dict[str, Any], notes: list[str]) -> str:
    method = {
        "features": "The 107 standard features of pyradiomics, as SERIES_REGION_FEATURE",
        "regions": list(by_region.REGIONS),
        "alignment": "Rigid, to the T1c, or else to the FLAIR or the ADC",
        "bias_correction": "None",
        "intensities": f"{NORMALISATIONS[settings['normalisation']]}; ADC in {ADC_UNIT_TEXT}",
        "interpolation": "Linear, after block means if an image is over twice as fine; masks "
        "linear, and kept from 0.5",
        "empty_cells": f"The region has under {by_region.FEWEST_VOXELS} voxels or is unknown; or "
        "the series is absent, fails a check, or has values for under "
        f"{by_region.LEAST_SHARE_MEASURED:.0%} of the region",
    }
    content = {"software": f"GliomaGrader {__version__}", **settings, **method, "notes": notes}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"
