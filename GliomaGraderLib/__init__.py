"""WHO grade, ADC and enhancement of adult diffuse glioma from MRI. For research use only.

`grade` measures and grades one study; `batch`, `cohort_features`, `train` and `evaluate` take a
cohort; `review_queue` and `regrade` step through a batch; `predict` takes a table of volumes;
`localise` adapts a model to a site; `adc_map` and `radiomics` are steps that are useful alone.

>>> result = GliomaGraderLib.grade("study", age=54)
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from GliomaGraderLib.core.version import __version__

if TYPE_CHECKING:
    from GliomaGraderLib.cohort.batch import batch
    from GliomaGraderLib.cohort.feature_table import cohort_features
    from GliomaGraderLib.cohort.review import regrade, review_queue
    from GliomaGraderLib.cohort.table_prediction import predict
    from GliomaGraderLib.core.errors import InputError
    from GliomaGraderLib.core.result import Result
    from GliomaGraderLib.features.standard import radiomics
    from GliomaGraderLib.grading.job import grade
    from GliomaGraderLib.models.localisation import localise
    from GliomaGraderLib.preprocessing.diffusion import adc_map
    from GliomaGraderLib.training.evaluate import evaluate
    from GliomaGraderLib.training.train import train

__all__ = [
    "InputError",
    "Result",
    "__version__",
    "adc_map",
    "batch",
    "cohort_features",
    "evaluate",
    "grade",
    "localise",
    "predict",
    "radiomics",
    "regrade",
    "review_queue",
    "train",
]

# Nothing here uses the network. onnxruntime reads this once, whichever module imports it first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Imported at first use, so that `--help` and Slicer's start-up load nothing heavy.
_HOMES = {
    "InputError": "core.errors",
    "Result": "core.result",
    "adc_map": "preprocessing.diffusion",
    "batch": "cohort.batch",
    "cohort_features": "cohort.feature_table",
    "evaluate": "training.evaluate",
    "grade": "grading.job",
    "localise": "models.localisation",
    "predict": "cohort.table_prediction",
    "radiomics": "features.standard",
    "regrade": "cohort.review",
    "review_queue": "cohort.review",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """So that `help` and completion list what has not been imported yet."""
    return sorted({*globals(), *__all__})
