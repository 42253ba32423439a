"""The default model's variants: who each learns from, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GliomaGraderLib.cohort.table_prediction import row_table
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.io.sheets import read_sheet
from GliomaGraderLib.models.table import IS_GRADE_4, Table, at_shares
from GliomaGraderLib.training.fitting import Fitted, Rows
from GliomaGraderLib.training.recipes import volume_regression

CLASSES = ["2", "3", "4"]
GRADE_4 = 2
# The only cohort with all grades as they came to one hospital, so it sets the shares.
CLINIC = "UTSW"
# Over all research collections together. They chose their patients by grade, and hold almost none
# of the glioblastomas without enhancement that a clinic sees.
_CLINIC_WEIGHT = 3
_STRENGTHS = (1.0,)  # with so few terms for so many patients, tuning the penalty adds only noise
_IDH = {"wildtype": 0, "mutant": 1}
_COLUMNS = ("age", "whole_ml", "enhancing_ml", "adc_median_ratio", "adc_p10_ratio")


@dataclass(frozen=True)
class Patient:
    id: str
    cohort: str
    table: Table
    grade: int  # its place in CLASSES
    idh: int | None  # 1 for mutant


@dataclass(frozen=True)
class Design:
    name: str
    series: str
    terms: tuple[str, ...]
    idh_terms: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def among(self, patients: Sequence[Patient]) -> list[Patient]:
        return [p for p in patients if p.table.keys() >= set(measured_inputs(self.terms))]


WITH_AGE = Design("with age", "t1c", volume_regression.TERMS, ("age", "log_enhancing"))
WITHOUT_AGE = Design(
    "without age",
    "t1c",
    tuple(term for term in volume_regression.TERMS if "age" not in term),
    ("log_enhancing",),
    ("If a tumour does not enhance, age decides much: over 55, about half are grade 4.",),
)
WITHOUT_CONTRAST = Design(
    "without contrast",
    "adc",
    ("age", "log_whole", "adc_median_ratio", "adc_p10_ratio"),
    ("age",),
    (
        "There is no T1c, so this grade rests on age, volume and ADC. That model learned from "
        "109 patients of one hospital, and has not been tested at another.",
    ),
)


def read_patients(sheet: Path, cohort: str | None = None) -> list[Patient]:
    """Those with a grade. TCGA's two collections count as one cohort."""
    return [
        Patient(
            id=row.cells["id"],
            cohort=cohort or row.cells["cohort"].split("-")[0],
            table=row_table(row, _COLUMNS),
            grade=CLASSES.index(row.cells["grade"]),
            idh=_IDH.get(row.cells["idh"]),
        )
        for row in read_sheet(sheet, ["id", "grade"])
        if row.text("grade")
    ]


def grades_of(patients: Sequence[Patient]) -> Array:
    return np.array([patient.grade for patient in patients])


def clinical_shares(patients: Sequence[Patient]) -> Array:
    """Those of the clinic; where it is left out, those of the others."""
    counts = np.bincount(grades_of([p for p in patients if p.cohort == CLINIC] or patients))
    return np.asarray(counts / counts.sum())


def weights_of(patients: Sequence[Patient], shares: Array) -> Array:
    """The clinic outweighs the research collections, and the grades have these shares."""
    from_clinic = np.array([patient.cohort == CLINIC for patient in patients], int)
    weights = np.where(from_clinic, _CLINIC_WEIGHT, 1) / np.bincount(from_clinic)[from_clinic]
    grades = grades_of(patients)
    return np.asarray(weights * (shares / np.bincount(grades, weights))[grades] * len(patients))


@dataclass(frozen=True)
class GradeFit:
    fitted: Fitted
    shares: Array

    def probabilities(self, patients: Sequence[Patient]) -> Array:
        return np.array(
            [at_shares(self.fitted.probabilities(p.table), self.shares) for p in patients]
        )


def fit_grade(terms: Sequence[str], patients: Sequence[Patient], shares: Array) -> GradeFit:
    rows = Rows.of([patient.table for patient in patients], grades_of(patients), terms)
    return GradeFit(
        volume_regression.fit(rows, terms, weights_of(patients, shares), _STRENGTHS), shares
    )


def idh_table(patient: Patient) -> Table:
    return {**patient.table, IS_GRADE_4: np.array([patient.grade == GRADE_4], float)}


def fit_idh(terms: Sequence[str], patients: Sequence[Patient], shares: Array) -> Fitted:
    typed = [patient for patient in patients if patient.idh is not None]
    rows = Rows.of([idh_table(p) for p in typed], np.array([p.idh for p in typed]), terms)
    return volume_regression.regression(rows, terms, weights_of(typed, shares), _STRENGTHS)
