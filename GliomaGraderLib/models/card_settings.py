"""What the `preprocessing` of a model's card must hold for its feature set."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from GliomaGraderLib.preprocessing.intensity import NYUL_LANDMARKS, PERCENTILES

_Finite = Annotated[float, Meta(gt=-1e300, lt=1e300)]
_Positive = Annotated[float, Meta(gt=0, lt=1e300)]
_SCALE_LENGTHS = {"chen": len(PERCENTILES), "glszm": NYUL_LANDMARKS}


class _Settings(Struct):
    timed: bool | None = None
    scales: dict[str, list[_Finite]] | None = None
    neighbour_mm: _Positive = 1
    slice_step_mm: _Positive = 1
    bin_width: _Positive = 1
    pyradiomics: str = ""


def check_settings(feature_set: str, stored: Mapping[str, Any]) -> None:
    """Raises `ValueError`."""
    try:
        settings = msgspec.convert(stored, _Settings)
    except msgspec.ValidationError as error:
        raise ValueError(f"in its preprocessing: {error}") from error
    if feature_set == "gg-cad" and settings.timed is None:
        raise ValueError("its preprocessing lacks `timed`")
    length = _SCALE_LENGTHS.get(feature_set)
    lengths = {0} if settings.scales is None else set(map(len, settings.scales.values()))
    if length and lengths - {length}:
        raise ValueError(f"its preprocessing lacks `scales` of {length} numbers each")
