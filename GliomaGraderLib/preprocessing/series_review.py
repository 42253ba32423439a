"""Which of a study's series can be believed, and why the others cannot."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from GliomaGraderLib.core.geometry import Array, voxels
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.coverage import FieldOfView
from GliomaGraderLib.preprocessing.series_identity import identity_doubts

_LEAST_BRAIN_COVERED = 0.75  # a tumour could lie in what a thinner slab leaves out
_WIDEST_CUT = 0.75  # of the brain's largest cross-section; whole scans end at the skull base
# The darkest voxels, over the brain's median. Air has no signal, so they lie near zero.
_TRUE_ZERO = (-0.1, 0.3)


class SeriesReview:
    def __init__(self, aligned: AlignedStudy) -> None:
        self.aligned = aligned
        self.views = {name: FieldOfView(image) for name, image in aligned.images.items()}
        self.identity_doubts = identity_doubts(aligned) if aligned.has_anatomy else {}
        self.coverage_gaps = dict(self._coverage_gaps())

    @cached_property
    def brain_mm(self) -> Array:
        """Points that fill the brain evenly, on no lattice that a slice could beat against."""
        points_mm = self.aligned.brain.points_mm()
        half_mm = self.aligned.brain.grid.spacing_mm[0] / 2
        return points_mm + np.random.default_rng(0).uniform(-half_mm, half_mm, points_mm.shape)

    @property
    def usable(self) -> list[str]:
        """The series that outlines may rest on. A slab is still of use if it is the reference."""
        if self.aligned.trust_series:
            return list(self.aligned.images)
        slabs = self.coverage_gaps.keys() - {self.aligned.study.reference}
        return [name for name in self.aligned.images if name not in {*self.identity_doubts, *slabs}]

    def why_unusable(self, name: str) -> str | None:
        """For a series that was given."""
        if name in self.usable:
            return None
        reasons = self.coverage_gaps | self.identity_doubts | self.aligned.left_out
        return reasons.get(name)

    @cached_property
    def without_true_zero(self) -> list[str]:
        """Series that were z-scored or shifted, so that a ratio of their values means nothing."""
        return [name for name in self.aligned.anatomical_series if not self._has_true_zero(name)]

    def _has_true_zero(self, name: str) -> bool:
        darkest = np.percentile(voxels(self.aligned.images[name])[::2, ::3, ::3], 1)
        median = np.nanmedian(self.aligned.working(name)[self.aligned.working_brain][::11])
        # Without a head there may be no air in the image.
        highest = _TRUE_ZERO[1] if self.aligned.has_anatomy else np.inf
        return bool(median > 0 and _TRUE_ZERO[0] < darkest / median < highest)

    def _coverage_gaps(self) -> Iterator[tuple[str, str]]:
        for name, view in self.views.items():
            title = SERIES_TITLES[name]
            if name == self.aligned.study.reference:
                # The brain was found in this series, so only its cut face shows what is missing.
                if view.cuts(self.brain_mm).max() > _WIDEST_CUT:
                    yield name, f"The {title} covers only part of the brain."
            elif (share := view.share_of(self.brain_mm)) < _LEAST_BRAIN_COVERED:
                yield name, f"The {title} covers only {share:.0%} of the brain."
