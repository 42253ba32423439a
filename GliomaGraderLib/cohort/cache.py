"""Arrays that are kept between runs, in a folder that only their user can read."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.io.paths import refusing_to_write, staged

APPLICATION = "glioma-grader"


def default_cache() -> Path:
    return user_cache_path(APPLICATION, appauthor=False, opinion=False)


def store_privately(path: Path, content: bytes) -> None:
    with refusing_to_write(path.parent):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)


def store_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    store_privately(path, packed.getvalue())


def load_arrays(path: Path) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as stored:
        return dict(stored)
