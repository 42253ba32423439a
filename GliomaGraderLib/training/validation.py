"""Cross-validation by patient, with nothing fitted outside the training fold."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut, StratifiedKFold

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.features.feature_set import FeatureSet, Sample
from GliomaGraderLib.models.plausibility import plausible_classes
from GliomaGraderLib.models.table import Table, at_shares
from GliomaGraderLib.training import metrics
from GliomaGraderLib.training.bootstrap import rounded
from GliomaGraderLib.training.fitting import Fit, Rows, shares_of

Folds = list[tuple[Array, Array]]
FOLDS = 5


def stratified_folds(truth: Array, count: int, seed: int) -> Folds:
    splitter = StratifiedKFold(
        min(count, np.bincount(truth).max()), shuffle=True, random_state=seed
    )
    return list(splitter.split(truth, truth))


@dataclass
class LabelledCohort:
    """Samples and their classes, ready to be split."""

    features: FeatureSet
    samples: Sequence[Sample]
    truth: Array
    ordered: bool
    seed: int = 0
    classes: Sequence[str] = ()  # with them, a comparison has each one's accuracy too
    _tables: dict[str, list[Table]] = field(default_factory=dict)

    def tables(self, training: Sequence[int] | Array) -> tuple[dict[str, Any], list[Table]]:
        """Every patient's features, on the intensity scale of the training patients alone."""
        learned = self.features.learn([self.samples[n] for n in training])
        settings = self.features.available(self.samples) | learned
        key = json.dumps(settings)
        if key not in self._tables:
            if len(self._tables) >= FOLDS:  # enough for one run; there may be hundreds
                del self._tables[next(iter(self._tables))]
            self._tables[key] = [self.features.finish(sample, settings) for sample in self.samples]
        return settings, self._tables[key]

    def held_out(
        self,
        fits: Mapping[str, Fit],
        names: Sequence[str],
        folds: Folds,
        progress: Progress = silent,
    ) -> dict[str, Array]:
        """For each way to fit, every patient's probabilities from a model that never saw them."""
        found = {title: np.zeros((len(self.truth), self.truth.max() + 1)) for title in fits}
        for number, (train, test) in enumerate(folds):
            progress(number / (len(folds) + 1), f"Validating, fold {number + 1} of {len(folds)}")
            tables = self.tables(train)[1]
            for title, fit in fits.items():
                found[title][test] = self._predicted(fit, names, tables, train, test)
        return found

    def _predicted(
        self, fit: Fit, names: Sequence[str], tables: Sequence[Table], train: Array, test: Array
    ) -> Array:
        fitted = fit(Rows.of([tables[n] for n in train], self.truth[train], names, self.seed))
        equal = np.array([fitted.probabilities(tables[n]) for n in test])
        return at_shares(equal, shares_of(self.truth[train]))

    def plausible(
        self, fit: Fit, names: Sequence[str], folds: Folds, probabilities: Array
    ) -> Array:
        """Each fold's sets, by thresholds from models that saw none of its patients.

        A model that is fitted without two folds predicts each of them for the other's thresholds,
        if the two have the same intensity scale.
        """
        without_two: dict[tuple[frozenset[int], str], Array] = {}
        kept = np.zeros(probabilities.shape, bool)
        for own, (train, test) in enumerate(folds):
            unseen = np.zeros_like(probabilities)
            settings, tables = self.tables(train)
            can_rule_out = metrics.can_rule_out(self.truth[train])
            for other, (_, tried) in enumerate(folds):
                if other == own or not can_rule_out:
                    continue
                key = (frozenset((own, other)), json.dumps(settings))
                both = np.union1d(test, tried)
                if key not in without_two:
                    rest = np.setdiff1d(train, tried)
                    without_two[key] = self._predicted(fit, names, tables, rest, both)
                unseen[both] += without_two[key]
            thresholds = metrics.plausibility_thresholds(self.truth[train], unseen[train])
            kept[test] = plausible_classes(probabilities[test], thresholds, self.ordered)
        return kept

    def paper_runs(
        self, fit: Fit, names: Sequence[str], repeats: int, progress: Progress
    ) -> Iterator[dict[str, Any]]:
        schemes = {
            "Leave one patient out": [list(LeaveOneOut().split(self.truth))],
            **{
                f"{count}-fold, {repeats} times": [
                    stratified_folds(self.truth, count, self.seed + n) for n in range(repeats)
                ]
                for count in (10, 5)
            },
        }
        for title, runs in schemes.items():
            yield self.comparison(
                title, [self.held_out({"": fit}, names, folds, progress)[""] for folds in runs]
            )

    def comparison(self, title: str, runs: Sequence[Array]) -> dict[str, Any]:
        each = [metrics.scores(self.truth, run, self.ordered, classes=self.classes) for run in runs]
        row: dict[str, Any] = {"title": title}
        for key in (*metrics.HEADLINE_SCORES, *(f"recall_{label}" for label in self.classes)):
            values = [scores[key] for scores in each]
            row[key] = rounded(float(np.mean(values)))
            if len(runs) > 1:
                row[f"{key}_sd"] = rounded(float(np.std(values, ddof=1)))
        return row
