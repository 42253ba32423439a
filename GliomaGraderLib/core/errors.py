"""The errors that are the user's to mend."""

from importlib.util import find_spec

EXTRAS = {
    "train": ("imblearn", "onnx", "onnxmltools", "skl2onnx", "xgboost"),
    "cnn": ("onnx", "skl2onnx", "torch"),
    "cluster": ("distributed",),
}


class InputError(ValueError):
    """Input that was refused. The message is one sentence that names the input and the cause."""


def require_extra(extra: str, purpose: str) -> None:
    if missing := [module for module in EXTRAS[extra] if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs {', '.join(missing)}: in the GliomaGrader folder, "
            f'run pip install ".[{extra}]".'
        )
