"""The default model's figures, each from patients that the scored fit never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.models.plausibility import plausible_classes
from GliomaGraderLib.models.table import IS_GRADE_4
from GliomaGraderLib.training import metrics
from GliomaGraderLib.training.bootstrap import rounded
from GliomaGraderLib.training.validation import stratified_folds
from tools.grade_model import designs
from tools.grade_model.designs import CLASSES, CLINIC, GRADE_4, Design, Patient

Shares: TypeAlias = Callable[[Sequence[Patient]], Array]  # from the training patients

_FOLDS, _INNER_FOLDS = 10, 5
_QUIET_ML = 0.5  # less enhancement than this counts as none, in the figures
_FIFTHS = 5


@dataclass(frozen=True)
class Scored:
    patients: Sequence[Patient]
    probabilities: Array
    plausible: Mask

    def where(self, condition: Callable[[Patient], bool]) -> "Scored":
        kept = [number for number, patient in enumerate(self.patients) if condition(patient)]
        patients = [self.patients[number] for number in kept]
        return Scored(patients, self.probabilities[kept], self.plausible[kept])

    @property
    def truth(self) -> Array:
        return designs.grades_of(self.patients)

    def figures(self) -> dict[str, Any]:
        stated = self.probabilities[:, GRADE_4]
        fifths = np.array_split(np.argsort(stated), _FIFTHS)
        return metrics.summary(self.truth, self.probabilities, CLASSES, True, self.plausible) | {
            "grade_4_by_fifth": [
                {
                    "stated": rounded(stated[fifth].mean()),
                    "observed": rounded(np.mean(self.truth[fifth] == GRADE_4)),
                }
                for fifth in fifths
            ],
            "conclusions": metrics.tallies(self.truth == GRADE_4, stated),
        }


def _split(patients: Sequence[Patient], count: int) -> list[tuple[list[Patient], Array]]:
    """The training patients, and the numbers of the others. Each fold has the clinic's share."""
    strata = designs.grades_of(patients) + 3 * np.array([p.cohort == CLINIC for p in patients])
    folds = stratified_folds(strata, count, 0)
    return [([patients[number] for number in train], test) for train, test in folds]


def thresholds(terms: Sequence[str], patients: Sequence[Patient], shares: Array) -> list[float]:
    """Low enough for each cohort that has all grades: pooled ones fall short at a new hospital."""
    held_out = np.zeros((len(patients), len(CLASSES)))
    for training, test in _split(patients, _INNER_FOLDS):
        fit = designs.fit_grade(terms, training, shares)
        held_out[test] = fit.probabilities([patients[number] for number in test])
    grades = designs.grades_of(patients)
    cohorts = np.array([patient.cohort for patient in patients])
    each = [
        metrics.plausibility_thresholds(grades[cohorts == name], held_out[cohorts == name])
        for name in np.unique(cohorts)
    ]
    # A cohort with too few of some grade rules nothing out, and so says nothing.
    return min(found for found in each if min(found) > 0)


def tested(
    terms: Sequence[str], training: Sequence[Patient], unseen: Sequence[Patient], shares: Array
) -> Scored:
    probabilities = designs.fit_grade(terms, training, shares).probabilities(unseen)
    kept_from = thresholds(terms, training, shares)
    return Scored(unseen, probabilities, plausible_classes(probabilities, kept_from, ordered=True))


def cross_validated(terms: Sequence[str], patients: Sequence[Patient], shares: Shares) -> Scored:
    """The shares and the thresholds are found inside each fold."""
    folds = [
        tested(terms, training, [patients[number] for number in test], shares(training))
        for training, test in _split(patients, _FOLDS)
    ]
    return Scored(
        [patient for fold in folds for patient in fold.patients],
        np.concatenate([fold.probabilities for fold in folds]),
        np.concatenate([fold.plausible for fold in folds]),
    )


def with_contrast(design: Design, patients: Sequence[Patient], scored: Scored) -> dict[str, Any]:
    left_out = {}
    for cohort in sorted({patient.cohort for patient in patients}):
        others = [patient for patient in patients if patient.cohort != cohort]
        unseen = [patient for patient in patients if patient.cohort == cohort]
        shares = designs.clinical_shares(others)
        left_out[cohort] = tested(design.terms, others, unseen, shares).figures()
    return {
        "cross_validated": {
            CLINIC: scored.where(lambda p: p.cohort == CLINIC).figures(),
            "others": scored.where(lambda p: p.cohort != CLINIC).figures(),
            "non_enhancing": scored.where(
                lambda p: p.table["enhancing_ml"][0] < _QUIET_ML
            ).figures(),
        },
        "left_out": left_out,
        "idh": _idh_figures(design, patients),
    }


def _idh_figures(design: Design, patients: Sequence[Patient]) -> dict[str, Any]:
    """At the clinic, by fits on the other cohorts; beside age alone, where age is known."""
    others = [patient for patient in patients if patient.cohort != CLINIC]
    unseen = [p for p in patients if p.cohort == CLINIC and p.idh is not None]
    shares = designs.clinical_shares(others)
    grade_4 = designs.fit_grade(design.terms, others, shares).probabilities(unseen)[:, [GRADE_4]]
    given_grade = designs.fit_idh((*design.idh_terms, IS_GRADE_4), others, shares)

    def given(is_grade_4: float) -> Array:
        column = {IS_GRADE_4: np.array([is_grade_4])}
        return np.array([given_grade.probabilities({**p.table, **column}) for p in unseen])

    found = {"model": grade_4 * given(1) + (1 - grade_4) * given(0)}
    if "age" in design.terms:
        by_age = designs.fit_idh(("age",), others, shares)
        found["age_alone"] = np.array([by_age.probabilities(p.table) for p in unseen])
    truth = np.array([patient.idh for patient in unseen])
    return {
        name: metrics.summary(truth, probabilities, ["wildtype", "mutant"], False)
        for name, probabilities in found.items()
    }
