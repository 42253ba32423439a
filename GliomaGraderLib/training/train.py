"""Training a model on a user's cohort."""

import math
import warnings
from dataclasses import replace
from pathlib import Path

import msgspec
from sklearn.exceptions import ConvergenceWarning

from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.reviewed import read_reviewed_cohort
from GliomaGraderLib.cohort.samples import VOLUME_COLUMNS, cohort_samples
from GliomaGraderLib.cohort.study_folders import METRICS, PREDICTIONS
from GliomaGraderLib.core.errors import require_extra
from GliomaGraderLib.core.notes import tell
from GliomaGraderLib.core.options import TrainingOptions, Workers
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.features import pyradiomics
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample, Settings
from GliomaGraderLib.io.output_files import check_spares
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.result_folder import REPORT
from GliomaGraderLib.io.sheet_columns import column_key
from GliomaGraderLib.io.sheets import csv_text
from GliomaGraderLib.models.card import ADULT_YEARS, CARD, Limits
from GliomaGraderLib.training import export, recipes
from GliomaGraderLib.training.classifier import FEATURES, train_classifier
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.report import tissue_report, validation_report
from GliomaGraderLib.training.selection import Selection, labelled_entries
from GliomaGraderLib.training.trained import TrainedModel

_ONLY_REPEATS = (
    "A class has enough patients only because studies are listed under several ids. That tries "
    "the recipe out, but the scores and the model mean nothing."
)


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

    Outlines that were reviewed in a batch of these studies are used. The classes' sizes, and who
    is left out, go to the logger "GliomaGraderLib" before the training starts.

    Args:
        cohort: A CSV or Excel sheet, a folder of study folders with a sheet beside them, or a
            batch's folder.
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
    folder = Path(out)
    check_writable(folder)
    export.check_holds_no_other_job(folder, is_model=True)
    check_spares([cohort], [folder / FEATURES, folder / PREDICTIONS])
    added = dict(feature_set(_features(options)).current)
    if parameters is not None:
        added["pyradiomics"] = pyradiomics.read_parameters(parameters)
    selected, notes = _selected(cohort, options, folder)
    selection, samples = _measured(selected, options, added, progress, Workers(jobs, scheduler))
    tell(selection.described(since=selected))
    trained = _fitted(selection, samples, options, progress)
    if selection.column:
        notes.append(selection.classes_note)
    about = {"excluded": selection.excluded, "notes": [*notes, *trained.notes]}
    summary = _write(folder, trained, added, _limits(selection, samples), about)
    progress(1.0, "Done")
    return summary


def _features(options: TrainingOptions) -> str:
    return "slices" if options.learns_tissues else recipes.recipe(options.recipe).feature_set


def _selected(cohort: Cohort, options: TrainingOptions, out: Path) -> tuple[Selection, list[str]]:
    """With notes on the sheet. Refuses a cohort that is too small before any image is read."""
    column = "" if options.learns_tissues else column_key(options.target or "")
    also = [column] if column else []
    listing = read_reviewed_cohort(cohort, skip=out, also=also, measured=VOLUME_COLUMNS)
    selection = (
        Selection.of(listing) if options.learns_tissues else labelled_entries(listing, column)
    )
    notes = list(listing.notes)
    distinct = selection.without_repeats()
    if not column or distinct.has_enough_of(selection.class_counts):
        selection = distinct
    elif distinct != selection:
        notes.append(_ONLY_REPEATS)
    tell([*notes, *selection.described()])
    if column:
        selection.check_class_sizes()
    return selection, notes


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
        settings["slice_step_mm"] = options.slice_step_mm
    found = cohort_samples(
        selection.entries, _features(options), settings, options.cache, progress, workers
    )
    reasons = [each.reason if isinstance(each, Failure) else None for each in found]
    return selection.without(reasons), [each for each in found if isinstance(each, Sample)]


def _fitted(
    selection: Selection, samples: list[Sample], options: TrainingOptions, progress: Progress
) -> TrainedModel:
    """The solvers' warnings become one note. The others are of folds with few patients."""
    with warnings.catch_warnings(record=True, action="ignore") as stopped:
        warnings.simplefilter("always", ConvergenceWarning)
        if options.learns_tissues:
            from GliomaGraderLib.training.tissues import train_tissues  # needs torch

            trained = train_tissues(selection, samples, options, progress)
        else:
            trained = train_classifier(selection, samples, options, progress)
    if not stopped:
        return trained
    note = f"In {len(stopped)} of the fits, the solver stopped before it had converged."
    tell([note])
    return replace(trained, notes=[*trained.notes, note])


def _limits(selection: Selection, samples: list[Sample]) -> Limits:
    """A model knows children, or treated tumours, only if it learned from some."""
    known = (sample.columns | sample.arrays for sample in samples)
    ages_years = [math.floor(values["age"][0]) for values in known if "age" in values]
    return Limits(
        youngest_years=min([ADULT_YEARS, *ages_years]),
        untreated_only=not any(entry.keywords.get("treated") for entry in selection.entries),
    )


def _write(
    out: Path, trained: TrainedModel, added: Settings, limits: Limits, about: Metrics
) -> Metrics:
    """The card keeps the `added` settings, since prediction must compute the same features."""
    card = msgspec.structs.replace(
        trained.card, limits=limits, preprocessing={**trained.card.preprocessing, **added}
    )
    summary = trained.metrics | about
    report = tissue_report if card.names_tissues else validation_report
    files: dict[str, export.FileContent] = {
        CARD: card,
        **trained.graphs,
        **{name: csv_text(rows) for name, rows in trained.tables.items()},
        METRICS: summary,
        REPORT: report(f"Training: {card.recipe}", summary, trained.truth, trained.held_out),
    }
    export.write_results(out, files)
    return summary
