"""Whether the strength of enhancement tells the grade better than its volume does alone.

python -m tools.grade_model.enhancement_strength DATA WORK

The strength is the mean of the brightest millilitre of the T1c less the T1, within the outline.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from GliomaGraderLib.features.volume_terms import ENHANCING_FLOOR_ML
from GliomaGraderLib.networks import inputs
from GliomaGraderLib.training import metrics
from tools.networks.examples import BRAIN, ENHANCING, WHOLE, Example, load_example
from tools.networks.patients import patients

_VOXEL_ML = inputs.TUMOUR_SPACING_MM**3 / 1000


def terms_of(example: Example) -> list[float]:
    """Age, log enhancing volume, and strength."""
    t1, t1c = example.volume[:2]
    inner = ndimage.binary_erosion(example.volume[BRAIN] > 0.5, iterations=2)
    rise = ndimage.gaussian_filter(t1c - t1, 0.5)[inner & (example.volume[WHOLE] > 0.5)]
    return [
        example.patient.age_years or np.nan,
        np.log(example.volume[ENHANCING].sum() * _VOXEL_ML + ENHANCING_FLOOR_ML),
        np.log(np.sort(rise)[-round(1 / _VOXEL_ML) :].mean()),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    known = [p for p in patients(arguments.data) if p.grade and p.age_years and not p.has_skull]
    terms = np.array([terms_of(load_example(patient, arguments.work)) for patient in known])
    truth = np.array([patient.grade == 4 for patient in known], int)
    regression = make_pipeline(StandardScaler(), LogisticRegression())
    for title, columns in (("age and volume", 2), ("with strength", 3)):
        held_out = cross_val_predict(
            regression, terms[:, :columns], truth, cv=LeaveOneOut(), method="predict_proba"
        )
        found = metrics.summary(truth, held_out, ["lower", "4"], ordered=False)
        scores = {key: (found[key], found["intervals"][key]) for key in ("auc_4", "log_loss")}
        print(title, np.bincount(truth), scores)


if __name__ == "__main__":
    main()
