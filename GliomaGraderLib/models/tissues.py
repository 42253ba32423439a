"""The tissues in each slice, from a `cnn-svm` model."""

import numpy as np

from GliomaGraderLib.features.feature_set import Columns
from GliomaGraderLib.models.model import Model

_BATCH = 16


def tissue_rows(model: Model, table: Columns) -> list[dict[str, float]]:
    graph = model.card.variants[0].graph
    pictures = table["pictures"].astype(np.float32)
    found = [model.run(graph, pictures[n : n + _BATCH]) for n in range(0, len(pictures), _BATCH)]
    return [
        {"height_mm": round(float(height), 1)}
        | {f"p_{t}": round(float(p), 6) for t, p in zip(model.card.classes, row, strict=True)}
        for height, row in zip(table["height_mm"], np.concatenate(found), strict=True)
    ]
