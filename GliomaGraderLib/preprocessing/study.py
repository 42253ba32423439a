"""A patient's images as they were read, each on its own grid."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, voxels
from GliomaGraderLib.core.provenance import Sourced, ValueSource
from GliomaGraderLib.core.sources import Acquisition
from GliomaGraderLib.core.vocabulary import REFERENCE_ORDER


@dataclass(frozen=True, eq=False)
class Series:
    name: str  # for error messages only: it may identify the patient
    image: sitk.Image
    evidence: str = ValueSource.GIVEN  # why this is taken to be that series
    acquisition: Acquisition = field(default_factory=Acquisition)
    # What to align instead of `image`, on the same grid: the unweighted volume of a DWI.
    anatomy: sitk.Image | None = None
    b_values: tuple[float, ...] | None = None
    b_values_source: ValueSource | None = None
    frames: tuple[sitk.Image, ...] = ()
    times_s: tuple[float, ...] = ()
    transform: Sourced[str] | None = None  # of a NIfTI file whose qform and sform disagree
    unused_grid: Grid | None = None  # where the other of the two puts it
    dispensable: bool = False  # only found in the folder, and no grade needs it


@dataclass(frozen=True, eq=False)
class Study:
    """`series` has keys among t1, t1c, t2, flair, adc and dynamic."""

    series: dict[str, Series]
    found_mask: Any = None  # a mask that lay in the study's folder
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # how it was read; no reason to doubt the result

    @property
    def reference(self) -> str:
        for name in REFERENCE_ORDER:
            if name in self.series:
                return name
        raise InputError("No image was given: at least one of T1c, FLAIR and ADC is needed.")

    def stated(self, fact: str) -> Any:
        """The first series' DICOM value for a field of `Acquisition`, or None."""
        values = (getattr(series.acquisition, fact) for series in self.series.values())
        return next((value for value in values if value is not None), None)


def content_hash(grid: Grid, *arrays: Array) -> str:
    """Whole numbers count as float32, so that the type that holds an image does not matter."""
    digest = hashlib.sha256((np.round(grid.corners_mm(), 2) + 0.0).tobytes())
    for array in arrays:
        digest.update(
            np.ascontiguousarray(array, np.float32 if array.dtype.kind in "iu" else None).data
        )
    return digest.hexdigest()


def image_hash(image: sitk.Image) -> str:
    return content_hash(Grid.of(image), *voxels(image))
