"""Run the whole automatic job on some patients, with the networks that the library holds.

python -m tools.networks.evaluate DATA WORK --on test

Writes a row for each patient to WORK/test.json, from which `cards` makes the figures.
"""

import argparse
import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.cohort.comparison import dice
from GliomaGraderLib.core.geometry import Grid, regridded, resample, voxels
from GliomaGraderLib.core.options import Images, Options
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.grading.examination import Examination, Examiner
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.preprocessing.series_review import SeriesReview
from tools.networks.alterations import mirrored_healthy, poor_scans
from tools.networks.patients import Part, Patient, patients

# Our labels of each region, and the experts'.
REGIONS = {"whole": ((1, 2, 3), (1, 2, 4)), "core": ((1, 3), (1, 4)), "enhancing": ((3,), (4,))}
SUBSETS = {
    "without_t2": ("t1", "t1c", "flair"),
    "t1c_and_flair": ("t1c", "flair"),
    "without_t1c": ("t1", "t2", "flair"),
    "flair_alone": ("flair",),
}


def examiner_of(series: Mapping[str, Any]) -> Examiner:
    return Examiner(read_and_align(Images(**series)))


def outline_scores(patient: Patient, examination: Examination) -> dict[str, float]:
    """Dice against the mask at its full resolution, and the enhancing volume that was found."""
    mask = patient.mask()
    grid = Grid.of(mask)
    labels = np.zeros(grid.shape, np.uint8)
    if case := examination.case:
        labels = regridded(case.segmentation.labels, case.segmentation.grid, grid)
    scores = {
        name: dice(np.isin(labels, ours), np.isin(voxels(mask), theirs))
        for name, (ours, theirs) in REGIONS.items()
        if name == "whole" or not patient.has_skull
    }
    return scores | {"enhancing_ml": float(np.count_nonzero(labels == 3) * grid.voxel_ml)}


def outcome(result: Result) -> dict[str, Any]:
    return {
        "conclusion": result.grade["conclusion"] if result.grade else None,
        "grade_4": result.grade["probabilities"]["4"] if result.grade else None,
        "reason": result.reason,
        "main_lobe": result.findings["main_lobe"] if result.findings else None,
        "side": result.regions["whole"]["side"],
        "enhancing_ml": result.regions["enhancing"]["volume_ml"],
    }


def is_accepted(name: str, image: sitk.Image) -> bool:
    """Whether, given alone under this name, it passes for such a series of a brain."""
    aligned = read_and_align(Images(**{name: image}))
    return aligned.has_anatomy and not SeriesReview(aligned).identity_doubts


def evaluated(patient: Patient, work: Path, grader: Grader) -> dict[str, Any]:
    series = patient.series()
    examiner = examiner_of(series)
    aligned = examiner.aligned
    automatic = examiner.examine(Options(age=patient.age_years))
    row: dict[str, Any] = {
        "id": patient.id,
        "skull": patient.has_skull,
        "tumour": patient.has_tumour,
        "high_grade": patient.high_grade,
        "automatic": outcome(grader.grade(automatic)),
        "found": automatic.case is not None,
        "accepted": [name not in examiner.evidence.review.identity_doubts for name in series],
        "t1_passes_as_t1c": is_accepted("t1c", series["t1"]),
        "poor_scans_accepted": [
            is_accepted("t1c", image) for image in poor_scans(series["t1c"]).values()
        ],
    }
    if not patient.has_tumour:
        return row
    row["all_series"] = outline_scores(patient, automatic)
    for title, names in SUBSETS.items():
        if not patient.has_skull or title == "without_t1c":
            fewer = examiner_of({name: series[name] for name in names if name in series})
            row[title] = outline_scores(patient, fewer.examine(Options()))
    if patient.has_skull:
        teacher = resample(patient.brain(work), aligned.working_grid) > 0.5
        return row | {"brain_dice": dice(aligned.working_brain, teacher)}
    drawn = Options(mask=patient.mask(), labels="brats2021", age=patient.age_years)
    row["expert"] = outcome(grader.grade(examiner.examine(drawn)))
    if healthy := mirrored_healthy(patient):
        row["found_in_mirror"] = examiner_of(healthy).examine(Options()).case is not None
    return row


def recorded_places(data: Path) -> dict[str, dict[str, str]]:
    """The clinical record's lobe; or else the lobe with most of the core, by Bakas et al."""
    places = {}
    with (data / "tables" / "location.csv").open(newline="", encoding="utf-8") as sheet:
        for row in csv.DictReader(sheet):
            shares = {key[:-4]: float(v) for key, v in row.items() if key.endswith("_pct") and v}
            lobe = row["lobe"] or max(shares, key=shares.__getitem__, default="")
            is_deep = lobe in ("basal_ganglia", "callosum_fornix")
            places[row["id"]] = {"lobe": "deep" if is_deep else lobe, "side": row["side"]}
    return places


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--on", type=Part, choices=list(Part), required=True)
    arguments = parser.parse_args()
    grader = Grader(Model())
    places = recorded_places(arguments.data)
    rows = []
    for patient in patients(arguments.data, arguments.on):
        rows.append(
            evaluated(patient, arguments.work, grader) | {"recorded": places.get(patient.id)}
        )
        print(rows[-1], flush=True)
    (arguments.work / f"{arguments.on}.json").write_text(json.dumps(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
