"""Training a model on a user's cohort."""

import warnings
from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.entries import Cohort, Member, labelled, read_cohort
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.samples import cohort_samples, default_cache
from GliomaGraderLib.core.errors import InputError, require_extra
from GliomaGraderLib.core.sources import PathLike
from GliomaGraderLib.core.version import __version__
from GliomaGraderLib.core.vocabulary import RECIPES, SERIES_TITLES, Progress, silent
from GliomaGraderLib.features import pyradiomics
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.io.sheets import column_key, csv_text
from GliomaGraderLib.models.model import CARD, FORMAT
from GliomaGraderLib.reporting.rows import probability_column
from GliomaGraderLib.training import export, labels, metrics, recipes
from GliomaGraderLib.training.fitting import Recipe, Rows, matrix, shared_columns
from GliomaGraderLib.training.report import tissue_report, validation_report
from GliomaGraderLib.training.validation import LabelledCohort, stratified_folds

FOLDS = 5
FEWEST_IN_CLASS = 3
Files = dict[str, Any]


def train(
    cohort: Cohort,
    *,
    out: PathLike,
    target: str | None = None,
    recipe: str = "gg-cad",
    validation: str = "quick",
    repeats: int = 3,
    seed: int = 0,
    cache: PathLike | None = None,
    parameters: PathLike | None = None,
    epochs: int = 4,
    slice_step_mm: float = 12.0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write a model, `report.html` and `metrics.json` to `out`; return the metrics."""
    if recipe not in RECIPES or validation not in ("quick", "paper"):
        raise InputError(
            f"The recipe must be one of {', '.join(RECIPES)}; the validation quick or paper."
        )
    if min(repeats, epochs) < 1 or not slice_step_mm >= 1 or seed < 0:
        raise InputError(
            "Repeats, epochs and the slice step must be at least 1, the seed at least 0."
        )
    by_slice = recipe == "cnn-svm"
    require_extra("cnn" if by_slice else "train", f"The recipe {recipe}")
    check_writable(Path(out))
    column = "" if by_slice else column_key(target or "")
    members = read_cohort(cohort, also=[column] if column else [], skip=Path(out))
    excluded: dict[str, str] = {}
    if not by_slice:
        members = labelled(members, column, cohort, excluded)
        _check_class_sizes(members, column, excluded)
    settings: dict[str, Any] = {"slice_step_mm": slice_step_mm} if by_slice else {}
    if parameters is not None:
        settings["pyradiomics"] = pyradiomics.read_parameters(parameters)
    features = "slices" if by_slice else recipes.recipe(recipe).feature_set
    cache_folder = Path(cache or default_cache())
    outcomes = cohort_samples(
        members, features, settings, cache_folder, progress, jobs=jobs, scheduler=scheduler
    )
    pairs = list(zip(members, outcomes, strict=True))
    excluded |= {m.id: o.reason for m, o in pairs if isinstance(o, Failure)}
    members = [m for m, o in pairs if isinstance(o, Sample)]
    samples = [o for o in outcomes if isinstance(o, Sample)]
    card = {
        "format": FORMAT,
        "name": f"{recipe} (own cohort)",
        "version": str(date.today()),
        "recipe": recipe,
    }
    card |= {"feature_set": features, "target": column or "tissues", "software": __version__}
    paper_repeats = repeats if validation == "paper" else 0
    with warnings.catch_warnings(action="ignore"):  # solvers that stop early do so by design
        if by_slice:
            from GliomaGraderLib.training.tissues import train_tissues

            _check_enough({"the cohort": len(samples)}, excluded, FOLDS)
            files = train_tissues(samples, card, epochs, seed, paper_repeats > 0, progress)
        else:
            _check_class_sizes(members, column, excluded)
            files = _train_classifier(
                recipes.recipe(recipe), members, samples, card, seed, paper_repeats, progress
            )
    files[CARD]["preprocessing"] |= {k: v for k, v in settings.items() if k == "pyradiomics"}
    summary: dict[str, Any] = files["metrics.json"] | {"excluded": excluded}
    curves = files.pop("curves")
    report = (tissue_report if by_slice else validation_report)(
        f"Training: {recipe}", summary, curves
    )
    export.write_files(Path(out), files | {"metrics.json": summary, "report.html": report})
    progress(1.0, "Done")
    return summary


def _check_class_sizes(members: Sequence[Member], column: str, excluded: dict[str, str]) -> None:
    texts = [member.row.cells[column] for member in members]
    classes = labels.classes_of(texts)
    counts = Counter(labels.class_numbers(texts, classes))
    _check_enough(
        {f"the class '{label}' of {column}": counts[n] for n, label in enumerate(classes)}, excluded
    )
    if len(classes) < 2:
        _check_enough({f"a second class of {column}": 0}, excluded)


def _check_enough(
    counts: dict[str, int], excluded: dict[str, str], fewest: int = FEWEST_IN_CLASS
) -> None:
    for what, count in counts.items():
        if count < fewest:
            why = (
                f" ({len(excluded)} left out, such as: {list(excluded.values())[-1].rstrip('.')})"
                if excluded
                else ""
            )
            raise InputError(
                f"Too few patients: {what} has {count}, and at least {fewest} are needed{why}."
            )


def _train_classifier(
    recipe: Recipe,
    members: Sequence[Member],
    samples: Sequence[Sample],
    card: dict[str, Any],
    seed: int,
    paper_repeats: int,
    progress: Progress,
) -> Files:
    texts = [member.row.cells[card["target"]] for member in members]
    classes = labels.classes_of(texts)
    truth, ordered = np.array(labels.class_numbers(texts, classes)), labels.are_ordered(classes)
    features = feature_set(recipe.feature_set)
    cohort = LabelledCohort(features, samples, truth, ordered, seed)
    settings, tables = cohort.tables(range(len(samples)))
    names, folds = shared_columns(tables), stratified_folds(truth, FOLDS, seed)
    others = recipe.comparisons(names) if paper_repeats else {}
    held_out = cohort.held_out({"": recipe.fit, **others}, names, folds, progress)
    probabilities = held_out.pop("")
    summary = metrics.summary(
        truth, probabilities, classes, ordered, cohort.plausible(probabilities, folds)
    )
    files: Files = {}
    variants: list[dict[str, Any]] = []
    for title, without in {"full": (), **recipe.fallbacks}.items():
        kept = [name for name in names if name not in without]
        if without and kept == names:
            continue
        unseen = cohort.held_out({"": recipe.fit}, kept, folds)[""] if without else probabilities
        rows = Rows.of(tables, truth, kept, seed)
        fitted, graph = recipe.fit(rows), f"{title.replace(' ', '-')}.onnx"
        files[graph] = export.to_onnx(fitted, tables)
        variants.append(
            {
                "name": title,
                "graph": graph,
                "inputs": fitted.inputs,
                "plausible_from": metrics.plausibility_thresholds(truth, unseen),
                "typical": export.typical_values(rows, fitted.inputs, recipe.group_of),
            }
        )
    counts = dict(zip(classes, np.bincount(truth).tolist(), strict=True))
    used = {name.split("_")[0] for name in variants[0]["inputs"]} & set(SERIES_TITLES)
    files[CARD] = card | {
        "classes": classes,
        "ordered": ordered,
        "required_series": sorted({*features.required_series, *used}),
        "preprocessing": settings,
        "variants": variants,
        "method": recipe.source,
        "training": {"patients": counts},
        "validation": summary,
        "terms": "Those of the training data.",
        "caveats": [
            f"Trained on {len(truth)} patients of the user's own cohort; it knows no other "
            "kind of patient or scanner.",
            f"Cross-validated AUC {summary['auc']:.2f}, balanced accuracy "
            f"{summary['balanced_accuracy']:.2f}.",
        ],
    }
    comparisons = [cohort.comparison(title, [each]) for title, each in held_out.items()]
    if paper_repeats:
        comparisons += cohort.paper_runs(recipe.fit, names, paper_repeats, progress)
    files["metrics.json"] = summary | {
        "method": f"{recipe.source}. Stratified {FOLDS}-fold cross-validation by patient.",
        "features_offered": len(names),
        "features_chosen": variants[0]["inputs"],
        "comparisons": comparisons,
    }
    columns = [probability_column(label) for label in classes]
    files["predictions.csv"] = csv_text(
        [
            {
                "id": member.id,
                "truth": classes[number],
                **dict(zip(columns, row.round(6).tolist(), strict=True)),
            }
            for member, number, row in zip(members, truth, probabilities, strict=True)
        ]
    )
    files["features.csv"] = csv_text(
        [
            {"id": member.id, **dict(zip(names, row.tolist(), strict=True))}
            for member, table in zip(members, tables, strict=True)
            for row in matrix(table, names)
        ]
    )
    return files | {"curves": (truth, probabilities)}
