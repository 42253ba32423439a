"""Train the default grade model on the volume table, and write its card from nested validation.

python -m tools.grade_model DATA
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.cohort.table_prediction import row_table
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import Sample
from GliomaGraderLib.io.sheets import Row, read_sheet
from GliomaGraderLib.models.card import CARD, Training, Variant
from GliomaGraderLib.models.model import WEIGHTS
from GliomaGraderLib.models.plausibility import keeping_grade_4, plausible_classes
from GliomaGraderLib.models.table import Table
from GliomaGraderLib.training import export, metrics
from GliomaGraderLib.training.fitting import Fit, Rows, shared_columns
from GliomaGraderLib.training.recipes import volume_regression
from GliomaGraderLib.training.trained import new_card
from GliomaGraderLib.training.validation import LabelledCohort, stratified_folds
from tools.bundling import as_bundled

CLASSES = ["2", "3", "4"]
WILDTYPE_KEEPS_GRADE_4_FROM = 0.15  # low, because a glioblastoma that is ruled out costs most
QUIET_ML = 0.5  # less enhancement than this counts as none, in the figures
IDH_TERMS = ("age", "log_enhancing", "root_enhancing_fraction")
_DATA = (
    "UCSF-PDGM (Calabrese et al. 2022); BraTS with its TCGA and UPenn cases (Menze et al. 2015, "
    "Bakas et al. 2017 and 2018, Baid et al. 2021); IvyGAP (Puchalski et al. 2018)."
)
_CAVEATS = [
    "It knows untreated adult diffuse glioma of grades 2 to 4, and cannot tell a "
    "glioma from another lesion.",
    "It is weak between grades 2 and 3.",
    "It uses age and the whole and enhancing volumes. It does not use ADC, because "
    "no labelled ADC cohort was available.",
    "No enhancement does not rule out grade 4. The training labels mix WHO editions.",
    "Grade 1 and ADC-based grading come from training on your own cohort.",
]
fit_idh = partial(volume_regression.fit, terms=IDH_TERMS, equal_priors=False)


class Patients:
    def __init__(
        self, rows: list[Row], column: str, classes: list[str], inputs: tuple[str, ...]
    ) -> None:
        self.rows = [row for row in rows if row.text(column) and all(map(row.text, inputs))]
        self.tables: list[Table] = [row_table(row, inputs) for row in self.rows]
        self.truth = np.array([classes.index(row.cells[column]) for row in self.rows])
        self.names = shared_columns(self.tables)

    def part(self, chosen: Array) -> Rows:
        return Rows.of([self.tables[n] for n in chosen], self.truth[chosen], self.names)

    def predicted(self, fit: Fit, train: Array, tables: list[Table]) -> Array:
        fitted = fit(self.part(train))
        return np.array([fitted.probabilities(table) for table in tables])

    def held_out(self, fit: Fit, chosen: Array, folds: int = 5) -> Array:
        samples = [Sample(dict(self.tables[n])) for n in chosen]
        cohort = LabelledCohort(feature_set("volumes"), samples, self.truth[chosen], ordered=True)
        return cohort.held_out({"": fit}, self.names, stratified_folds(cohort.truth, folds, 0))[""]

    def thresholds(self, chosen: Array) -> list[float]:
        return metrics.plausibility_thresholds(
            self.truth[chosen], self.held_out(volume_regression.fit, chosen)
        )

    def where(self, column: str, prefix: str) -> Array:
        return np.flatnonzero([row.cells[column].startswith(prefix) for row in self.rows])


def nested_validation(graded: Patients, typed: Patients) -> dict[str, Any]:
    """Penalty, thresholds and the IDH model are all fitted without the patients that are scored."""
    probabilities = np.zeros((len(graded.truth), 3))
    plausible = np.zeros((len(graded.truth), 3), bool)
    for train, test in stratified_folds(graded.truth, 10, 0):
        tables = [graded.tables[n] for n in test]
        unseen = {graded.rows[n].cells["id"] for n in test}
        probabilities[test] = graded.predicted(volume_regression.fit, train, tables)
        plausible[test] = plausible_classes(
            probabilities[test], graded.thresholds(train), ordered=True
        )
        others = np.flatnonzero([row.cells["id"] not in unseen for row in typed.rows])
        for n, mutant in zip(test, typed.predicted(fit_idh, others, tables)[:, 1], strict=True):
            plausible[n], _ = keeping_grade_4(
                plausible[n], probabilities[n], mutant, WILDTYPE_KEEPS_GRADE_4_FROM
            )
    quiet = np.array([table["enhancing_ml"][0] < QUIET_ML for table in graded.tables])
    idh = typed.held_out(fit_idh, np.arange(len(typed.truth)), folds=10)
    return {
        "grade": metrics.summary(graded.truth, probabilities, CLASSES, True, plausible),
        "non_enhancing": metrics.summary(
            graded.truth[quiet], probabilities[quiet], CLASSES, True, plausible[quiet]
        ),
        "idh": metrics.summary(typed.truth, idh, ["wildtype", "mutant"], False),
        "across_cohorts": across_cohorts(graded, volume_regression.fit),
    }


def across_cohorts(graded: Patients, fit: Fit) -> dict[str, Any]:
    found = {}
    for source, target in (("UCSF", "TCGA"), ("TCGA", "UCSF")):
        test = graded.where("cohort", target)
        predicted = graded.predicted(
            fit, graded.where("cohort", source), [graded.tables[n] for n in test]
        )
        found[f"{source} to {target}"] = metrics.summary(
            graded.truth[test], predicted, CLASSES, True
        )
    return found


def variant(
    name: str, graded: Patients, typed: Patients, files: dict[str, export.FileContent]
) -> Variant:
    everyone = np.arange(len(graded.truth))
    stem = name.replace(" ", "-")
    grade = volume_regression.fit(graded.part(everyone))
    idh = fit_idh(typed.part(np.arange(len(typed.truth))))
    files[f"grade-{stem}.onnx"] = export.to_onnx(grade, graded.tables)
    files[f"idh-{stem}.onnx"] = export.to_onnx(idh, typed.tables)
    return Variant(
        name=name,
        graph=f"grade-{stem}.onnx",
        inputs=grade.inputs,
        idh_graph=f"idh-{stem}.onnx",
        idh_inputs=idh.inputs,
        plausible_from=graded.thresholds(everyone),
        typical=export.typical_values(
            graded.part(everyone), grade.inputs, volume_regression.RECIPE.group_of
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS / "default")
    arguments = parser.parse_args()
    rows = read_sheet(arguments.data / "tables" / "volumes.csv", ["id", "grade"])
    files: dict[str, export.FileContent] = {}
    variants = []
    validation = {}
    for name, age in (("with age", ("age",)), ("without age", ())):
        inputs = (*age, "whole_ml", "enhancing_ml")
        graded = Patients(rows, "grade", CLASSES, inputs)
        typed = Patients(rows, "idh", ["wildtype", "mutant"], inputs)
        variants.append(variant(name, graded, typed, files))
        validation[name] = nested_validation(graded, typed)
        if age:
            baseline = partial(volume_regression.fit, terms=(*volume_regression.TERMS, "log_whole"))
            validation["baseline with whole volume"] = {
                "across_cohorts": across_cohorts(graded, baseline)
            }
    card = new_card(
        recipe="volumes",
        method=volume_regression.RECIPE.source,
        target="grade",
        classes=CLASSES,
        ordered=True,
        feature_set="volumes",
        required_series=["t1c", "flair"],
        preprocessing={},
        variants=variants,
        training=Training(
            patients=dict(zip(CLASSES, np.bincount(graded.truth).tolist(), strict=True))
        ),
        validation=validation,
        caveats=_CAVEATS,
        wildtype_keeps_grade_4_from=WILDTYPE_KEEPS_GRADE_4_FROM,
    )
    files[CARD] = as_bundled(card, "default", data=_DATA)
    export.write_files(arguments.out, files)


if __name__ == "__main__":
    main()
