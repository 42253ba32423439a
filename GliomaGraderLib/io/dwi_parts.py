"""One DWI from volumes that were stored apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, resample
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.b_values import UNWEIGHTED_UP_TO
from GliomaGraderLib.io.volumes import check_one_visit

SAME_ECHO_MS = 1.0  # echoes lie further apart; one echo's stated time varies by rounding


def joined_dwi(parts: Sequence[Volume], typed: Sequence[float] | None = None) -> Volume:
    """On the grid of the least weighted volume. `typed` b-values override the stored ones."""
    if not parts:
        raise InputError("The DWI is an empty list.")
    check_one_visit(parts)
    name = " with ".join(dict.fromkeys(part.name for part in parts))
    echoes_ms = [part.acquisition.echo_ms for part in parts if part.acquisition.echo_ms]
    if echoes_ms and np.ptp(echoes_ms) >= SAME_ECHO_MS:
        raise InputError(f"The b-values of {name} have different echo times, which falsifies ADC.")
    frames = [frame for part in parts for frame in part.frames]
    b_values, source = _b_values(parts, typed)
    least = int(np.argmin(b_values)) if b_values and len(b_values) == len(frames) else 0
    grid = Grid.of(frames[least])
    if not all(Grid.of(frame).holds(grid.corners_mm().mean(axis=0)) for frame in frames):
        raise InputError(f"The volumes of {name} do not overlap.")
    return replace(
        parts[0],
        name=name,
        frames=[f if Grid.of(f).matches(grid) else grid.image(resample(f, grid)) for f in frames],
        b_values=b_values,
        b_values_source=source,
    )


def _b_values(
    parts: Sequence[Volume], typed: Sequence[float] | None
) -> tuple[tuple[float, ...] | None, ValueSource]:
    if typed is not None:
        return tuple(map(float, typed)), ValueSource.GIVEN
    # Canon and GE leave the tag out at b = 0, so its absence says something only in DICOM.
    others = [b for part in parts for b in part.b_values or ()]
    silent = [part for part in parts if not part.b_values]
    is_unweighted = len(silent) == 1 and silent[0].acquisition.files
    if silent and not (is_unweighted and min(others, default=0) > UNWEIGHTED_UP_TO):
        return None, ValueSource.STORED_WITH_DWI
    b_values = tuple(b for part in parts for b in part.b_values or (0.0,) * len(part.frames))
    from_names = any(part.b_values_source == ValueSource.FILE_NAMES for part in parts)
    return b_values, ValueSource.FILE_NAMES if from_names else ValueSource.STORED_WITH_DWI
