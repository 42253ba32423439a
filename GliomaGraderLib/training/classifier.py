"""Validating, fitting and exporting a model that gives each patient a class."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.study_folders import PREDICTIONS
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.notes import ids_listed, listed, tell
from GliomaGraderLib.core.options import TrainingOptions
from GliomaGraderLib.core.result import TrackRecord
from GliomaGraderLib.core.vocabulary import SERIES_TITLES, Progress
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.models.card import ModelCard, Training, Variant
from GliomaGraderLib.models.table import known_columns, matrix
from GliomaGraderLib.reporting.rows import probability_column
from GliomaGraderLib.training import export, labels, metrics, recipes
from GliomaGraderLib.training.fitting import Rows, shared_columns, shares_of
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.selection import Selection
from GliomaGraderLib.training.trained import TrainedModel, new_card
from GliomaGraderLib.training.validation import FOLDS, LabelledCohort, stratified_folds

FEATURES = "features.csv"
_FULL = "full"


def train_classifier(
    selection: Selection,
    samples: Sequence[Sample],
    options: TrainingOptions,
    progress: Progress,
) -> TrainedModel:
    selection.check_class_sizes()
    run = _Run(selection, samples, options)
    notes = run.lacking_inputs()
    tell(notes)
    held_out, compared = run.cross_validate(progress)
    summary = run.summary(held_out)
    variants, graphs = run.export_variants(held_out)
    details = {
        "method": f"{run.recipe.source}. Stratified {FOLDS}-fold cross-validation by patient.",
        "features_offered": len(run.names),
        "features_chosen": variants[0].inputs,
        "comparisons": run.comparisons(compared, progress),
    }
    return TrainedModel(
        card=run.card(variants, summary),
        graphs=graphs,
        metrics=summary | details,
        truth=run.truth,
        held_out=held_out,
        notes=notes,
        tables={
            PREDICTIONS: run.prediction_rows(held_out),
            FEATURES: run.feature_rows(),
        },
    )


class _Run:
    """One recipe on one labelled cohort, with the same folds for every step."""

    def __init__(
        self, selection: Selection, samples: Sequence[Sample], options: TrainingOptions
    ) -> None:
        self.options = options
        self.column = selection.column
        self.recipe = recipes.recipe(options.recipe)
        self.ids = [entry.id for entry in selection.entries]
        self.classes = list(selection.class_counts)
        self.truth = np.array([self.classes.index(answer) for answer in selection.answers])
        self.ordered = labels.are_ordered(self.classes)
        self.features = feature_set(self.recipe.feature_set)
        self.cohort = LabelledCohort(
            self.features, samples, self.truth, self.ordered, options.seed, self.classes
        )
        self.settings, self.tables = self.cohort.tables(range(len(samples)))
        self.names = shared_columns(self.tables)
        self.folds = stratified_folds(self.truth, FOLDS, options.seed)

    def lacking_inputs(self) -> list[str]:
        """A note for each group of patients on whose account inputs are left out for all."""
        known = [
            {*known_columns(sample.columns), *known_columns(table)}
            for sample, table in zip(self.cohort.samples, self.tables, strict=True)
        ]
        inputs_by_ids = defaultdict(list)
        for name in sorted(set.union(*known) - set.intersection(*known)):
            ids = tuple(id for id, own in zip(self.ids, known, strict=True) if name not in own)
            inputs_by_ids[ids].append(name)
        return [
            f"Not learned from, because unknown for {ids_listed(ids)}: "
            f"{listed(measured_inputs(names), most=3)}."
            for ids, names in inputs_by_ids.items()
        ]

    def cross_validate(self, progress: Progress) -> tuple[Array, dict[str, Array]]:
        """The recipe's held-out probabilities, and those of what its paper compared it with."""
        rivals = self.recipe.comparisons(self.names) if self.options.as_in_paper else {}
        fits = {_FULL: self.recipe.fit, **rivals}
        held_out = self.cohort.held_out(fits, self.names, self.folds, progress)
        return held_out.pop(_FULL), held_out

    def summary(self, held_out: Array) -> Metrics:
        plausible = self.cohort.plausible(self.recipe.fit, self.names, self.folds, held_out)
        return metrics.summary(self.truth, held_out, self.classes, self.ordered, plausible)

    def comparisons(self, compared: dict[str, Array], progress: Progress) -> list[Metrics]:
        rows = [self.cohort.comparison(title, [each]) for title, each in compared.items()]
        if self.options.as_in_paper:
            rows += self.cohort.paper_runs(
                self.recipe.fit, self.names, self.options.repeats, progress
            )
        return rows

    def export_variants(self, held_out: Array) -> tuple[list[Variant], dict[str, bytes]]:
        """The full model, then one for each set of inputs that a patient may lack."""
        exported = [self._export(_FULL, self.names, held_out)]
        for title, without in self.recipe.fallbacks.items():
            names = [name for name in self.names if name not in without]
            if names != self.names:
                own = self.cohort.held_out({title: self.recipe.fit}, names, self.folds)[title]
                exported.append(self._export(title, names, own))
        variants = [variant for variant, _ in exported]
        return variants, {variant.graph: graph for variant, graph in exported}

    def _export(self, title: str, names: list[str], held_out: Array) -> tuple[Variant, bytes]:
        rows = Rows.of(self.tables, self.truth, names, self.options.seed)
        fitted = self.recipe.fit(rows)
        variant = Variant(
            name=title,
            graph=f"{title.replace(' ', '-')}.onnx",
            inputs=fitted.inputs,
            plausible_from=metrics.plausibility_thresholds(self.truth, held_out),
            track_record=self._track_record(held_out),
            typical=export.typical_values(rows, fitted.inputs, self.recipe.group_of),
        )
        return variant, export.to_onnx(fitted, self.tables)

    def _track_record(self, held_out: Array) -> dict[str, TrackRecord]:
        if self.classes[-1] != "4":
            return {}
        is_grade_4 = self.truth == len(self.classes) - 1
        return metrics.track_record(is_grade_4, held_out[:, -1], "of its own cohort")

    def card(self, variants: list[Variant], summary: Metrics) -> ModelCard:
        used_series = {name.split("_")[0] for name in variants[0].inputs} & set(SERIES_TITLES)
        counts = dict(zip(self.classes, np.bincount(self.truth).tolist(), strict=True))
        return new_card(
            recipe=self.options.recipe,
            method=self.recipe.source,
            target=self.column,
            classes=self.classes,
            class_shares=shares_of(self.truth).tolist(),
            ordered=self.ordered,
            feature_set=self.recipe.feature_set,
            required_series=sorted({*self.features.required_series, *used_series}),
            preprocessing=self.settings,
            variants=variants,
            training=Training(patients=counts),
            validation=summary,
            caveats=[
                f"Trained on {len(self.truth)} patients of the user's own cohort; it knows no "
                "other kind of patient or scanner.",
                "Its probabilities are for the classes' shares in that cohort.",
                f"Cross-validated AUC {summary['auc']:.2f}, balanced accuracy "
                f"{summary['balanced_accuracy']:.2f}.",
            ],
        )

    def prediction_rows(self, held_out: Array) -> list[dict[str, Any]]:
        columns = [probability_column(label) for label in self.classes]
        return [
            {"id": id, "truth": self.classes[number], **dict(zip(columns, row, strict=True))}
            for id, number, row in zip(
                self.ids, self.truth, held_out.round(6).tolist(), strict=True
            )
        ]

    def feature_rows(self) -> list[dict[str, Any]]:
        return [
            {"id": id, **dict(zip(self.names, row, strict=True))}
            for id, table in zip(self.ids, self.tables, strict=True)
            for row in matrix(table, self.names).tolist()
        ]
