"""The private temporary folder through which Slicer and its worker pass objects."""

import pickle
from pathlib import Path
from typing import Any

REQUEST = "request"
REPLY = "reply"
PROGRESS = "progress"


def save(path: Path, content: Any) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as stream:
        pickle.dump(content, stream, protocol=5)
    partial.replace(path)


def load(path: Path) -> Any:
    with path.open("rb") as stream:
        return pickle.load(stream)
