"""Training a model on a user's cohort."""

import math
import warnings
from pathlib import Path

import msgspec

from GliomaGraderLib.cohort.entries import read_cohort
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.samples import cohort_samples, default_cache
from GliomaGraderLib.core.errors import require_extra
from GliomaGraderLib.core.options import TrainingOptions, Workers
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.features import pyradiomics
from GliomaGraderLib.features.feature_set import Sample, Settings
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.sheets import column_key, csv_text
from GliomaGraderLib.models.card import ADULT_YEARS, CARD, Limits
from GliomaGraderLib.training import export, recipes
from GliomaGraderLib.training.classifier import train_classifier
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.report import tissue_report, validation_report
from GliomaGraderLib.training.selection import Selection, labelled_entries
from GliomaGraderLib.training.trained import TrainedModel


def train(
    cohort: Cohort,
    *,
    out: PathLike,
    target: str | None = None,
    recipe: str = TrainingOptions.recipe,
    validation: str = TrainingOptions.validation,
    repeats: int = TrainingOptions.repeats,
    seed: int = TrainingOptions.seed,
    cache: PathLike | None = None,
    parameters: PathLike | None = None,
    epochs: int = TrainingOptions.epochs,
    slice_step_mm: float = TrainingOptions.slice_step_mm,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Metrics:
    """Train a model on a labelled cohort, and validate it by patient.

    Args:
        cohort: A CSV or Excel sheet, or a folder of study folders with a sheet beside them.
        out: A folder for the model, `metrics.json` and `report.html`.
        target: The column to learn. Every recipe but "cnn-svm" needs one.
        recipe: "gg-cad", "adc-forest", "radiomics-boost", "glszm-linear", "cnn-svm" or "volumes".
        validation: "quick" for one 5-fold run; "paper" adds the paper's runs and comparisons.
        repeats: How often the paper's k-fold runs are repeated.
        seed: For the folds and the fitting.
        cache: A folder for each patient's features. By default, one in the user's cache.
        parameters: A pyradiomics parameter file, whose features are added. It needs pyradiomics.
        epochs: Of the network; for "cnn-svm" only.
        slice_step_mm: Between the slices that it learns from; for "cnn-svm" only.
        jobs: How many cases run at once. By default, one for each core, up to four.
        scheduler: The address of a Dask scheduler, to run the cases there.
        progress: Called with the fraction done and what is happening.

    Returns:
        The content of `metrics.json`: scores, their `intervals`, and who was `excluded` and why.

    Raises:
        InputError: The cohort cannot be read, lacks the column or has too few patients in a
            class; the recipe's packages are not installed; or `out` cannot be written.

    Example:
        >>> metrics = train("cohort/cases.csv", recipe="volumes", target="grade", out="my-model")
        >>> low, high = metrics["intervals"]["auc"]
    """
    options = TrainingOptions(
        target=target,
        recipe=recipe,
        validation=validation,
        repeats=repeats,
        seed=seed,
        cache=cache,
        parameters=parameters,
        epochs=epochs,
        slice_step_mm=slice_step_mm,
    )
    require_extra(options.extra, f"The recipe {recipe}")
    check_writable(Path(out))
    selection = _selected(cohort, options, Path(out))
    added = {} if parameters is None else {"pyradiomics": pyradiomics.read_parameters(parameters)}
    selection, samples = _measured(selection, options, added, progress, Workers(jobs, scheduler))
    trained = _fitted(selection, samples, options, progress)
    summary = _write(Path(out), trained, added, _limits(selection, samples), selection.excluded)
    progress(1.0, "Done")
    return summary


def _column(options: TrainingOptions) -> str:
    return column_key(options.target or "")


def _selected(cohort: Cohort, options: TrainingOptions, out: Path) -> Selection:
    """Refuses a cohort that is too small before any image is read."""
    if options.learns_tissues:
        return Selection(read_cohort(cohort, skip=out))
    selection = labelled_entries(cohort, _column(options), skip=out)
    selection.check_class_sizes(_column(options))
    return selection


def _measured(
    selection: Selection,
    options: TrainingOptions,
    added: Settings,
    progress: Progress,
    workers: Workers,
) -> tuple[Selection, list[Sample]]:
    """Those whose features could be computed, and a sample for each."""
    settings = dict(added)
    if options.learns_tissues:
        features = "slices"
        settings["slice_step_mm"] = options.slice_step_mm
    else:
        features = recipes.recipe(options.recipe).feature_set
    cache = Path(options.cache or default_cache())
    found = cohort_samples(selection.entries, features, settings, cache, progress, workers)
    reasons = [each.reason if isinstance(each, Failure) else None for each in found]
    return selection.without(reasons), [each for each in found if isinstance(each, Sample)]


def _fitted(
    selection: Selection, samples: list[Sample], options: TrainingOptions, progress: Progress
) -> TrainedModel:
    with warnings.catch_warnings(action="ignore"):  # solvers that stop early do so by design
        if options.learns_tissues:
            from GliomaGraderLib.training.tissues import train_tissues  # needs torch

            return train_tissues(selection, samples, options, progress)
        return train_classifier(selection, samples, _column(options), options, progress)


def _limits(selection: Selection, samples: list[Sample]) -> Limits:
    """A model knows children, or treated tumours, only if it learned from some."""
    known = (sample.columns | sample.arrays for sample in samples)
    ages_years = [math.floor(values["age"][0]) for values in known if "age" in values]
    return Limits(
        youngest_years=min([ADULT_YEARS, *ages_years]),
        untreated_only=not any(entry.keywords.get("treated") for entry in selection.entries),
    )


def _write(
    out: Path, trained: TrainedModel, added: Settings, limits: Limits, excluded: dict[str, str]
) -> Metrics:
    """The card keeps the `added` settings, since prediction must compute the same features."""
    card = msgspec.structs.replace(
        trained.card, limits=limits, preprocessing={**trained.card.preprocessing, **added}
    )
    summary = trained.metrics | {"excluded": excluded}
    report = tissue_report if card.names_tissues else validation_report
    files: dict[str, export.FileContent] = {
        CARD: card,
        **trained.graphs,
        **{name: csv_text(rows) for name, rows in trained.tables.items()},
        "metrics.json": summary,
        "report.html": report(f"Training: {card.recipe}", summary, trained.truth, trained.held_out),
    }
    export.write_files(out, files)
    return summary
