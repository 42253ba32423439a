"""Train the default grade model, and write its card from nested validation.

python -m tools.grade_model DATA
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.models.card import CARD, Training, Variant
from GliomaGraderLib.models.model import WEIGHTS
from GliomaGraderLib.models.table import IS_GRADE_4
from GliomaGraderLib.training import export, metrics
from GliomaGraderLib.training.fitting import Rows
from GliomaGraderLib.training.recipes import volume_regression
from GliomaGraderLib.training.trained import new_card
from tools.bundling import as_bundled
from tools.grade_model import designs, validation
from tools.grade_model.designs import CLASSES, CLINIC, GRADE_4, Design, Patient
from tools.grade_model.validation import Scored

WILDTYPE_KEEPS_GRADE_4_FROM = 0.15  # low, because a glioblastoma that is ruled out costs most
_IDH_BY_AGE = "idh-by-age.onnx"
_DATA = (
    "UCSF-PDGM (Calabrese et al. 2022); BraTS with its TCGA and UPenn cases (Menze et al. 2015, "
    "Bakas et al. 2017 and 2018, Baid et al. 2021); IvyGAP (Puchalski et al. 2018); UTSW-Glioma "
    "(UT Southwestern, through The Cancer Imaging Archive)."
)
_CAVEATS = [
    "It knows untreated adult diffuse glioma of grades 2 to 4, and cannot tell a "
    "glioma from another lesion.",
    "It is weak between grades 2 and 3.",
    "Its probabilities are for patients who come to surgery, seven in ten of whom have grade 4.",
    "With a T1c it uses age and the whole and enhancing volumes; ADC adds nothing to those.",
    "No enhancement does not rule out grade 4, least of all in an older patient.",
    "It learned from the collections' own outlines, and from grades of several WHO editions.",
]


class Bundle:
    """The model's files, as its variants are added."""

    def __init__(self, patients: Sequence[Patient]) -> None:
        self.patients = patients
        self.shares: Array = designs.clinical_shares(patients)
        self.variants: list[Variant] = []
        self.figures: dict[str, Any] = {}
        aged = designs.WITH_AGE.among(patients)
        by_age = designs.fit_idh(("age",), aged, self.shares)
        self.files: dict[str, export.FileContent] = {
            _IDH_BY_AGE: export.to_onnx(by_age, [patient.table for patient in aged])
        }

    def add_with_contrast(self, design: Design) -> None:
        patients = design.among(self.patients)
        scored = validation.cross_validated(design.terms, patients, designs.clinical_shares)
        self.figures[design.name] = validation.with_contrast(design, patients, scored)
        self._add(design, patients, scored.where(lambda p: p.cohort == CLINIC), "at one hospital")

    def add_without_contrast(self, patients: Sequence[Patient]) -> None:
        design = designs.WITHOUT_CONTRAST
        scored, by_age = (
            validation.cross_validated(terms, patients, lambda _: self.shares)
            for terms in (design.terms, ("age",))
        )
        self.figures[design.name] = {"model": scored.figures(), "age_alone": by_age.figures()}
        self._add(design, patients, scored, "in a cohort with half a clinic's share of grade 4")

    def _add(self, design: Design, patients: Sequence[Patient], scored: Scored, where: str) -> None:
        stem = design.name.replace(" ", "-")
        tables = [patient.table for patient in patients]
        grade = designs.fit_grade(design.terms, patients, self.shares).fitted
        # The IDH model needs no ADC, so it learns from everyone who has its inputs.
        typed = [
            p for p in self.patients if p.table.keys() >= set(measured_inputs(design.idh_terms))
        ]
        idh = designs.fit_idh((*design.idh_terms, IS_GRADE_4), typed, self.shares)
        self.files[f"grade-{stem}.onnx"] = export.to_onnx(grade, tables)
        self.files[f"idh-{stem}.onnx"] = export.to_onnx(idh, [designs.idh_table(p) for p in typed])
        measured = Rows.of(tables, designs.grades_of(patients), measured_inputs(grade.inputs))
        variant = Variant(
            name=design.name,
            graph=f"grade-{stem}.onnx",
            inputs=grade.inputs,
            required_series=[design.series],
            idh_graph=f"idh-{stem}.onnx",
            idh_inputs=idh.inputs,
            idh_by_age_graph=_IDH_BY_AGE if "age" in design.terms else None,
            plausible_from=validation.thresholds(design.terms, patients, self.shares),
            track_record=metrics.track_record(
                scored.truth == GRADE_4, scored.probabilities[:, GRADE_4], where
            ),
            typical=export.typical_values(
                measured, grade.inputs, volume_regression.RECIPE.group_of
            ),
            notes=list(design.notes),
        )
        self.variants.append(variant)


def bundle_from(tables: Path) -> Bundle:
    patients = [
        *designs.read_patients(tables / "volumes.csv"),
        *designs.read_patients(tables / "utsw.csv", CLINIC),
    ]
    bundle = Bundle(patients)
    bundle.add_with_contrast(designs.WITH_AGE)
    bundle.add_with_contrast(designs.WITHOUT_AGE)
    bundle.add_without_contrast(designs.read_patients(tables / "ucsf_adc.csv", "UCSF"))
    return bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS / "default")
    arguments = parser.parse_args()
    bundle = bundle_from(arguments.data / "tables")
    counts = np.bincount(designs.grades_of(bundle.patients)).tolist()
    card = new_card(
        recipe="volumes",
        method=volume_regression.RECIPE.source,
        target="grade",
        classes=CLASSES,
        class_shares=bundle.shares.round(4).tolist(),
        ordered=True,
        feature_set="volumes",
        required_series=["flair"],
        preprocessing={},
        variants=bundle.variants,
        training=Training(patients=dict(zip(CLASSES, counts, strict=True))),
        validation=bundle.figures,
        caveats=_CAVEATS,
        wildtype_keeps_grade_4_from=WILDTYPE_KEEPS_GRADE_4_FROM,
    )
    export.write_files(
        arguments.out, bundle.files | {CARD: as_bundled(card, "default", data=_DATA)}
    )


if __name__ == "__main__":
    main()
