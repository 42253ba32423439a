"""Score the networks on the patients left out of training, and write their cards.

python -m tools.networks.evaluate DATA WORK [--compare A.onnx B.onnx]
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy.stats import binomtest

from GliomaGraderLib.core.geometry import Array, Grid, Mask, regridded, resample, voxels
from GliomaGraderLib.core.options import Images, Options
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import Status
from GliomaGraderLib.grading.examination import Examiner
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.networks.runtime import WEIGHTS
from GliomaGraderLib.networks.tumour import find_tumour
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.segmentation.completion import automatic
from GliomaGraderLib.training.bootstrap import bootstrap_intervals, rounded
from tools.networks.patients import Patient, patients

REGIONS = {"whole": ((1, 2, 3), (1, 2, 4)), "core": ((1, 3), (1, 4)), "enhancing": ((3,), (4,))}
_CREDIT = (
    "BraTS with its TCGA and UPenn cases (Menze et al. 2015, Bakas et al. 2017 and 2018, "
    "Baid et al. "
    "2021); UCSF-PDGM (Calabrese et al. 2022); TCGA-LGG (Buda, Saha and Mazurowski 2019)."
)


def dice(found: Mask, truth: Mask) -> float:
    """1 if both are empty, as in BraTS."""
    total = found.sum() + truth.sum()
    return float(2 * (found & truth).sum() / total) if total else 1.0


def mean(values: Sequence[float]) -> dict[str, Any]:
    def mean_of(patients: Array) -> dict[str, float]:
        return {"mean": float(np.take(values, patients).mean())}

    return {
        "mean": rounded(float(np.mean(values))),
        "interval": bootstrap_intervals(mean_of, np.zeros(len(values)), resamples=2000)["mean"],
        "patients": len(values),
    }


def examiner_of(series: dict[str, Any]) -> Examiner:
    return Examiner(read_and_align(Images(**series)))


def graded(examiner: Examiner, options: Options) -> Result:
    return Grader(Model()).grade(examiner.examine(options))


def share(outcomes: Sequence[bool]) -> dict[str, Any]:
    bounds = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return {
        "count": sum(outcomes),
        "of": len(outcomes),
        "interval": [rounded(b) for b in bounds],
    }


def scored(patient: Patient, examiner: Examiner, network: str = "tumour") -> dict[str, float]:
    """Dice against the mask at its full resolution; 0 for a study that is refused."""
    aligned = examiner.aligned
    mask = patient.mask()
    grid = Grid.of(mask)
    found = None
    if examiner.examine(Options()).case is not None or network != "tumour":
        tumour = find_tumour(
            examiner.network_series(), aligned.working_brain, aligned.working_grid, network
        )
        found = automatic(tumour, aligned.reference_grid, no_enhancement=False)
    labels = regridded(found.labels, found.grid, grid) if found else np.zeros(grid.shape, np.uint8)
    names = ["whole"] if patient.has_skull else list(REGIONS)
    return {
        n: dice(np.isin(labels, REGIONS[n][0]), np.isin(voxels(mask), REGIONS[n][1])) for n in names
    }


def mirrored_healthy(patient: Patient) -> dict[str, sitk.Image] | None:
    """The tumour-free hemisphere and its mirror image; None if the tumour is in both."""
    series = patient.series()
    grid = Grid.of(series["t1c"])
    middle = round(float(np.nonzero(voxels(series["t1c"]))[2].mean()))
    tumour = resample(patient.mask(), grid, nearest=True) > 0
    sides = [np.s_[..., :middle], np.s_[..., : middle - 1 : -1]]
    side = min(sides, key=lambda half: tumour[half].sum())
    if tumour[side].sum() * grid.voxel_ml > 0.2:
        return None

    def doubled(half: Array) -> sitk.Image:
        return grid.image(np.concatenate([half, half[..., ::-1]], axis=2))

    return {name: doubled(voxels(image)[side]) for name, image in series.items()}


def predicted(result: Result) -> int | str | None:
    return result.grade and result.grade["predicted"]


def examine(patient: Patient, work: Path) -> dict[str, Any]:
    series = patient.series()
    examiner = examiner_of(series)
    aligned = examiner.aligned
    found = graded(examiner, Options(age=patient.age_years))
    row: dict[str, Any] = {
        "id": patient.id,
        "skull": patient.has_skull,
        "dice": scored(patient, examiner),
    }
    row |= {"grade": patient.grade, "automatic": predicted(found), "reason": found.reason}
    row["automatic_enhancing_ml"] = found.regions["enhancing"]["volume_ml"]
    row["named_right"] = [
        max(looks := aligned.looks(n), key=looks.__getitem__) == n for n in aligned.images
    ]
    row["swap_refused"] = [
        examiner_of(series | {a: series[b], b: series[a]}).examine(Options()).obstacle is not None
        for a, b in (("t1", "t1c"), ("t1c", "flair"))
    ]
    if patient.has_skull:
        row["brain_dice"] = dice(
            aligned.working_brain, resample(patient.brain(work), aligned.working_grid) > 0.5
        )
        return row
    expert = graded(
        examiner, Options(mask=patient.mask(), labels="brats2021", age=patient.age_years)
    )
    row |= {
        "expert": predicted(expert),
        "expert_enhancing_ml": expert.regions["enhancing"]["volume_ml"],
    }
    row["dice_without_t2"] = scored(patient, examiner_of(series | {"t2": None}))
    row["dice_without_t1_t2"] = scored(patient, examiner_of(series | {"t1": None, "t2": None}))
    if healthy := mirrored_healthy(patient):
        row["healthy_refused"] = graded(examiner_of(healthy), Options()).status == Status.NOT_GRADED
    return row


def cards(rows: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    brains, heads = ([row for row in rows if row["skull"] == skull] for skull in (False, True))
    site = [row for row in heads if row["id"].startswith("TCGA-FG")]
    ratios = [
        row["automatic_enhancing_ml"] / row["expert_enhancing_ml"]
        for row in brains
        if row["expert_enhancing_ml"] > 1 and row["automatic"]
    ]
    tumour = {
        **{
            key: {name: mean([row[key][name] for row in brains]) for name in REGIONS}
            for key in ("dice", "dice_without_t2", "dice_without_t1_t2")
        },
        "dice_whole_on_heads_of_unseen_site": mean([row["dice"]["whole"] for row in site]),
        "same_side_of_grade_4_as_expert_mask": share(
            [bool(r["automatic"]) and (r["automatic"] == 4) == (r["expert"] == 4) for r in brains]
        ),
        "lower_grade_heads_not_called_4": share(
            [row["automatic"] != 4 for row in heads if row["automatic"]]
        ),
        "enhancing_volume_over_expert": mean(ratios),
        "tumour_free_not_graded": share(
            [row["healthy_refused"] for row in brains if "healthy_refused" in row]
        ),
        "worst_whole_dice": {
            row["id"]: round(row["dice"]["whole"], 3)
            for row in sorted(rows, key=lambda r: r["dice"]["whole"])[:4]
        },
        "not_graded": {row["id"]: row["reason"] for row in rows if row["reason"]},
    }
    worst = min(site, key=lambda row: row["brain_dice"])
    brain = {
        "dice_against_teacher": mean([row["brain_dice"] for row in site]),
        "worst": {worst["id"]: round(worst["brain_dice"], 3)},
    }
    classifier = {
        "series_named_right": share([right for row in rows for right in row["named_right"]]),
        "swaps_not_graded": share([refused for row in rows for refused in row["swap_refused"]]),
    }
    purposes = {
        "tumour": ("Whole tumour, core and enhancing tumour at 1.5 mm.", ["t1c", "flair"], tumour),
        "brain": (
            "The brain in a head, at 3 mm. Its labels are model-labelled, by deepbet.",
            [],
            brain,
        ),
        "series": ("Whether an image is a T1, T1c, T2, FLAIR or no brain.", [], classifier),
    }
    return {
        name: {
            "format": 1,
            "name": name,
            "purpose": purpose,
            "required_series": series,
            "graph": "network.onnx",
            "preprocessing": "GliomaGraderLib.networks.inputs",
            "training": {"data": _CREDIT, "left_out": sorted({row["id"] for row in rows})},
            "terms": "For non-commercial research only; share alike (CC BY-NC-SA 4.0).",
            "validation": validation,
        }
        for name, (purpose, series, validation) in purposes.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--compare", nargs="+", metavar="GRAPH", help="only print these candidates' Dice"
    )
    arguments = parser.parse_args()
    unseen = [patient for patient in patients(arguments.data) if patient.left_out]
    for graph in arguments.compare or ():
        each = [scored(p, examiner_of(p.series()), graph) for p in unseen if not p.has_skull]
        print(graph, {name: mean([row[name] for row in each]) for name in REGIONS})
    if arguments.compare:
        return
    rows = []
    for patient in unseen:
        rows.append(examine(patient, arguments.work))
        print(rows[-1], flush=True)
    for name, card in cards(rows).items():
        (WEIGHTS / name / "card.json").write_text(
            json.dumps(card, indent=1) + "\n", encoding="utf-8"
        )


if __name__ == "__main__":
    main()
