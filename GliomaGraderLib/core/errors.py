"""The errors that are the user's to mend."""

import platform
import sys
from importlib.util import find_spec

EXTRAS = {
    "train": ("imblearn", "onnx", "onnxmltools", "skl2onnx", "xgboost"),
    "cnn": ("onnx", "skl2onnx", "torch"),
    "cluster": ("distributed",),
}


class InputError(ValueError):
    """Input that was refused. The message is one sentence that names the input and the cause.

    A study that can be measured but not graded raises nothing: its result has a `reason`.

    Example:
        >>> try:
        ...     grade("study", age=230)
        ... except InputError as error:
        ...     print(error)
        An age of 230 years is impossible: it must be above 0 and at most 120.
    """


def require_extra(extra: str, purpose: str) -> None:
    missing = [module for module in EXTRAS[extra] if find_spec(module) is None]
    if "torch" in missing and (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        raise InputError(
            f"{purpose} needs torch, which has no build for Slicer on a Mac or for an Intel Mac: "
            "train with glioma-grader on Apple silicon or another system, and use the model here."
        )
    if missing:
        raise InputError(
            f"{purpose} needs {', '.join(missing)}: in the GliomaGrader folder, "
            f'run pip install ".[{extra}]".'
        )
