"""A study whose series all lie in the reference series' patient space."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, Grid, Mask, coarsened, resample, upright
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.vocabulary import (
    ADC_UNITS,
    ANATOMICAL_SERIES,
    SERIES_TITLES,
    Progress,
    silent,
)
from GliomaGraderLib.networks import inputs, series_classifier
from GliomaGraderLib.networks.brain import Brain, find_brain
from GliomaGraderLib.preprocessing import adc_calibration
from GliomaGraderLib.preprocessing.loading import load_study
from GliomaGraderLib.preprocessing.registration import MIN_OVERLAP, Motion, Registration
from GliomaGraderLib.preprocessing.series_looks import grid_around
from GliomaGraderLib.preprocessing.study import Study, image_hash

_NO_BRAIN_FROM = 0.5  # the classifier finds "no brain" likelier than all four series together


@dataclass(eq=False)
class AlignedStudy:
    study: Study
    brain: Brain
    images: dict[str, sitk.Image]  # upright, on their own grids; the ADC in 10^-6 mm²/s
    trust_series: bool
    motions: dict[str, Motion] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # why a series is not in `images`
    adc_unit: str | None = None
    adc_unit_source: ValueSource | None = None
    _working: dict[str, Array] = field(default_factory=dict)
    _looks: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def reference_grid(self) -> Grid:
        return Grid.of(self.study.series[self.study.reference].image)

    @property
    def anatomical_series(self) -> list[str]:
        return [name for name in ANATOMICAL_SERIES if name in self.images]

    @cached_property
    def hashes(self) -> dict[str, str]:
        images = (series.image for series in self.study.series.values())
        with ThreadPoolExecutor() as pool:
            return dict(zip(self.study.series, pool.map(image_hash, images), strict=True))

    @cached_property
    def working_grid(self) -> Grid:
        """Around the brain, as the tumour network needs it."""
        return grid_around(self.brain)

    @cached_property
    def working_brain(self) -> Mask:
        return self.brain.on(self.working_grid)

    @property
    def has_anatomy(self) -> bool:
        """Whether the reference shows a real brain, rather than a phantom or something else."""
        name = self.study.reference
        return (
            self.brain.found
            and name in ANATOMICAL_SERIES
            and self.looks(name)["other"] < _NO_BRAIN_FROM
        )

    @property
    def shows_brain(self) -> bool:
        """The same, also for an ADC map as the reference, which only the brain network knows."""
        return self.brain.found if self.study.reference == "adc" else self.has_anatomy

    def sampled(self, name: str, grid: Grid) -> Array:
        """The series interpolated on the grid; NaN where it was not scanned."""
        return resample(coarsened(self.images[name], min(grid.spacing_mm)), grid, outside=np.nan)

    def working(self, name: str) -> Array:
        """The series on the working grid."""
        if name not in self._working:
            self._working[name] = self.sampled(name, self.working_grid)
        return self._working[name]

    def scaled(self, name: str) -> inputs.Scaled:
        """The same, scaled by its own voxels alone."""
        return inputs.scaled({name: self.working(name)}, self.working_brain)[name]

    def looks(self, name: str) -> dict[str, float]:
        if name not in self._looks:
            brain = self.working_brain
            self._looks[name] = series_classifier.series_probabilities(self.scaled(name), brain)
        return self._looks[name]

    def placed(self, name: str, image: sitk.Image) -> sitk.Image:
        """An image from the space of that series, moved with it."""
        if name not in self.motions or not self.motions[name].moves:
            return image
        grid = Grid.of(image).moved(self.motions[name].matrix)
        return grid.image(sitk.GetArrayViewFromImage(image))


def read_and_align(
    images: Images, progress: Progress = silent, *, needs_mask: bool = False
) -> AlignedStudy:
    """With `needs_mask`, a mask in the study's folder is looked for too."""
    progress(0.05, "Reading the images")
    return _align(load_study(images, needs_mask=needs_mask), images, progress)


def _align(study: Study, images: Images, progress: Progress) -> AlignedStudy:
    progress(0.2, "Finding the brain")
    reference = study.series[study.reference]
    fixed = upright(reference.anatomy or reference.image)
    brain = find_brain(fixed)
    first = {study.reference: upright(reference.image) if reference.anatomy else fixed}
    aligned = AlignedStudy(study, brain, first, images.trust_series)
    registration = Registration(fixed, brain, has_anatomy=aligned.has_anatomy)
    for name, series in study.series.items():
        if name == study.reference:
            continue
        progress(0.3 + 0.05 * len(aligned.motions), f"Aligning the {SERIES_TITLES[name]}")
        moving = upright(series.anatomy or series.image)
        motion = registration.locate(moving, search=not images.no_registration)
        if motion.overlap < MIN_OVERLAP:
            if series.dispensable:
                aligned.left_out[name] = (
                    f"The {SERIES_TITLES[name]} was left out: it does not overlap the other series."
                )
                continue
            raise InputError(f"{series.name} and {reference.name} do not overlap in patient space.")
        aligned.motions[name] = motion
        if not motion.converged:
            title = SERIES_TITLES[name]
            aligned.left_out[name] = (
                f"Aligning the {title} failed, so it was not used; check that it is this patient's."
            )
        else:
            aligned.images[name] = aligned.placed(
                name, upright(series.image) if series.anatomy else moving
            )
    if "adc" in aligned.images:
        _calibrate_adc(aligned, images.adc_unit)
    return aligned


def _calibrate_adc(aligned: AlignedStudy, unit: str | None) -> None:
    """Brings the map to 10^-6 mm²/s, or leaves it out if its values cannot be right."""
    series = aligned.study.series["adc"]
    deep = aligned.brain.deep if aligned.brain.deep.any() else aligned.brain.mask
    values = resample(aligned.images["adc"], aligned.brain.grid, nearest=True)
    shown = deep & adc_calibration.with_signal(values)
    fitted = bool(series.b_values)
    if fitted:
        unit, source = "1e-6", ValueSource.FITTED
    else:
        source = ValueSource.GIVEN if unit else ValueSource.BRAIN_MEDIAN
    likeness = None if fitted else _look_alike(aligned, values, shown & (values > 0))
    if likeness and not series.dispensable:
        raise InputError(f"{series.name} {likeness}.")
    unphysical = adc_calibration.not_physical(
        values[shown], fitted=fitted, unit_stated=unit is not None
    )
    if cause := f"it {likeness}" if likeness else unphysical:
        if aligned.study.reference == "adc":
            raise InputError(f"{series.name} gives no ADC: {cause}.")
        aligned.left_out["adc"] = f"The ADC map was not used: {cause}."
        del aligned.images["adc"]
        return
    aligned.adc_unit = unit or adc_calibration.infer_unit(np.median(values[shown & (values > 0)]))
    aligned.adc_unit_source = source
    physical = aligned.images["adc"] * ADC_UNITS[aligned.adc_unit]
    aligned.images["adc"] = sitk.Threshold(physical, adc_calibration.LOWEST_VALID, np.inf, 0)


def _look_alike(aligned: AlignedStudy, values: Array, valid: Mask) -> str | None:
    t1 = next((name for name in ("t1", "t1c") if name in aligned.images), None)
    if t1 and valid.any() and aligned.has_anatomy and not aligned.trust_series:
        anatomy = np.nan_to_num(aligned.sampled(t1, aligned.brain.grid), nan=np.inf)
        return adc_calibration.look_alike(values[valid], anatomy[valid])
    return None
