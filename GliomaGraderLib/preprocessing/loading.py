"""From files, folders and images to a checked `Study`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, labelled_parts, voxels
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.core.sources import DicomFiles, Volume
from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES, SERIES_TITLES
from GliomaGraderLib.io.discovery import find_candidates, read_source
from GliomaGraderLib.io.series_names import Candidate, propose
from GliomaGraderLib.preprocessing.diffusion import UnfittableError, fitted_adc_series
from GliomaGraderLib.preprocessing.study import Series, Study, check_one_visit

# A field of view outside these has its voxel size in metres or micrometres.
_NARROWEST_VIEW_MM = 10
_WIDEST_VIEW_MM = 1000
_FEWEST_DYNAMIC_FRAMES = 3  # with two, the steepest rise is only the two-point slope
_MOST_NAMED = 6  # of the rivals for one series, so that the error stays a sentence


def load_study(images: Images, *, needs_mask: bool = False) -> Study:
    sources = {r: given for r in SERIES_TITLES if (given := getattr(images, r)) is not None}
    evidence: dict[str, str] = {}
    warnings: list[str] = []
    if images.folder is not None:
        folder = images.folder if isinstance(images.folder, DicomFiles) else Path(images.folder)
        found, evidence = _folder_sources(folder, set(sources), needs_mask)
        sources |= found
    series = {}
    for kind in (*ANATOMICAL_SERIES, "adc"):
        if kind in sources:
            volume = read_source(sources[kind], kind)
            image = _checked(volume.single(), volume.name, kind, warnings)
            series[kind] = Series(volume.name, image, acquisition=volume.acquisition)
    if "dwi" in sources:
        try:
            series["adc"] = fitted_adc_series(sources["dwi"], images.b_values)
        except UnfittableError as error:
            if images.dwi is not None or images.b_values is not None:
                raise
            warnings.append(f"The folder's DWI gives no ADC: it {error.cause}.")
    elif images.b_values is not None:
        raise InputError("b-values were given without a DWI.")
    if "dynamic" in sources:
        series["dynamic"] = _dynamic(read_source(sources["dynamic"], "dynamic"), images.frame_times)
    for kind, why in evidence.items():
        if (key := "adc" if kind == "dwi" else kind) in series:
            series[key] = replace(series[key], evidence=why)
    check_one_visit(list(series.values()))
    return Study(series, sources.get("mask"), tuple(warnings))


def _folder_sources(
    folder: Path | DicomFiles, given: set[str], needs_mask: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    proposal = propose(find_candidates(folder))
    unwanted = given | (set() if needs_mask else {"mask"})
    if given & {"adc", "dwi"}:
        unwanted |= {"adc", "dwi"}
    elif "adc" in proposal.chosen:
        unwanted.add("dwi")
    elif "dwi" in proposal.chosen:
        unwanted.add("adc")
    for kind, rivals in proposal.ambiguous.items():
        if kind not in unwanted:
            raise InputError(f"In {folder}, {_choice_between(rivals, kind)}.")
    chosen = {kind: found for kind, found in proposal.chosen.items() if kind not in unwanted}
    if not given and not chosen.keys() - {"mask"}:
        raise InputError(f"No T1, T1c, FLAIR, T2 or diffusion series was recognised in {folder}.")
    sources = {
        kind: [each.source for each in found] if kind == "dwi" else found[0].source
        for kind, found in chosen.items()
    }
    return sources, {kind: found[0].evidence for kind, found in chosen.items()}


def _choice_between(rivals: Sequence[Candidate[Any]], kind: str) -> str:
    # File names are the user's own; a DICOM description could hold anything.
    names = [f"series {r.dicom_number}" if r.dicom_number else r.name for r in rivals]
    how = "FOLDER#NUMBER" if rivals[0].dicom_number else "FILE"
    return (
        f"the {SERIES_TITLES.get(kind, kind)} could be {' or '.join(names[:_MOST_NAMED])}: "
        f"choose with --{kind} {how}"
    )


def _checked(image: sitk.Image, name: str, kind: str, warnings: list[str]) -> sitk.Image:
    grid = Grid.of(image)
    values = voxels(image)
    extent_mm = np.multiply(grid.size, grid.spacing_mm)
    if min(grid.size) < 2:
        raise InputError(f"{name} is a single slice, not a volume.")
    if not _NARROWEST_VIEW_MM < extent_mm.max() < _WIDEST_VIEW_MM:
        raise InputError(f"{name} is {extent_mm.max():.3g} mm across: its voxel size is wrong.")
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        count = finite.size - np.count_nonzero(finite)
        # Resampling tools write NaN for the background; a map has it where the fit failed.
        if kind != "adc" and (
            labelled_parts(~finite)[1].size > 2 or finite[0, 0, 0] or finite[-1, -1, -1]
        ):
            raise InputError(f"{name} has {count:,} NaN or infinite voxels.")
        warnings.append(f"{count:,} NaN voxels of the {SERIES_TITLES[kind]} were left out.")
        values = np.where(finite, values, 0)
        image = grid.image(values)
    if not values.any():
        raise InputError(f"{name} is blank: every voxel is 0.")
    return sitk.Cast(image, sitk.sitkFloat32)


def _dynamic(volume: Volume, given_s: Sequence[float] | None) -> Series:
    count = len(volume.frames)
    if count < _FEWEST_DYNAMIC_FRAMES:
        raise InputError(
            f"{volume.name} has {count} frame(s); a dynamic series needs "
            f"{_FEWEST_DYNAMIC_FRAMES} or more."
        )
    times_s = volume.times_s if given_s is None else tuple(map(float, given_s))
    if times_s is None:
        raise InputError(f"{volume.name} does not state its frame times, so they must be given.")
    if len(times_s) == 1:
        times_s = tuple(times_s[0] * frame for frame in range(count))
    if len(times_s) != count or not (np.diff(times_s) > 0).all():
        raise InputError(f"{volume.name} needs {count} rising frame times, or one time step.")
    frames = tuple(_checked(frame, volume.name, "dynamic", []) for frame in volume.frames)
    return Series(
        volume.name, frames[0], acquisition=volume.acquisition, frames=frames, times_s=times_s
    )
