"""From files, folders and images to a checked `Study`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.io.discovery import read_source
from GliomaGraderLib.io.series_names import Candidate
from GliomaGraderLib.io.volumes import check_one_visit
from GliomaGraderLib.preprocessing.diffusion import UnfittableError, read_dwi
from GliomaGraderLib.preprocessing.folder_series import NEEDED_SERIES, FolderSeries, read_folder
from GliomaGraderLib.preprocessing.recognition import may_be_t1c
from GliomaGraderLib.preprocessing.series_checks import checked_series
from GliomaGraderLib.preprocessing.study import Study

_MOST_NAMED = 6  # of the rivals for one series, so that the error stays a sentence
_PLANES = ("sagittal", "coronal", "axial")


def named_volumes(images: Images) -> dict[str, Volume]:
    """The series that the caller named, by kind."""
    return {
        kind: read_dwi(source, images.b_values) if kind == "dwi" else read_source(source, kind)
        for kind in SERIES_TITLES
        if (source := getattr(images, kind)) is not None
    }


def load_study(images: Images, *, needs_mask: bool = False) -> Study:
    given = named_volumes(images)
    checked = {kind: checked_series(volume, kind, images) for kind, volume in given.items()}
    found = FolderSeries()
    left_out = []
    if images.folder is not None:
        found = read_folder(images, given, needs_mask=needs_mask)
        left_out = _left_out(found, images, set(given))
    needed = _needed(images, {*given, *found.series})
    series = {kind: each for kind, (each, _) in checked.items()} | {
        kind: replace(each, dispensable=kind not in needed) for kind, each in found.series.items()
    }
    if images.b_values is not None and "dwi" not in series:
        raise InputError("b-values were given without a DWI.")
    check_one_visit(list(series.values()))
    warnings = [each for _, own in checked.values() for each in own] + found.warnings + left_out
    notes = [note for volume in given.values() for note in volume.notes] + found.notes
    return Study(
        {
            "adc" if kind == "dwi" else kind: series[kind]
            for kind in SERIES_TITLES
            if kind in series
        },
        found.chosen["mask"].source if "mask" in found.chosen else None,
        tuple(warnings),
        tuple(dict.fromkeys(notes)),
    )


def _needed(images: Images, present: set[str]) -> set[str]:
    """What a grade rests on, and what the caller's options are about."""
    needed = {*NEEDED_SERIES, "mask"}
    if "t1c" not in present:
        needed |= {"adc", "dwi"}
    options = {"dwi": images.b_values, "adc": images.adc_unit, "dynamic": images.frame_times}
    return needed | {kind for kind, option in options.items() if option is not None}


def _left_out(found: FolderSeries, images: Images, given: set[str]) -> list[str]:
    """A warning for each series that is not settled. One that is needed stops the job."""
    present = {*given, *found.series}
    needed = _needed(images, present)
    for kind, rivals in found.ambiguous.items():
        if kind in needed or ("t1c" not in present and any(map(may_be_t1c, rivals))):
            raise InputError(f"In {images.folder}, {_choice_between(rivals, kind)}.")
    for kind, failure in found.failures.items():
        # A trace without its b = 0 is an everyday sight, and no fault of the export.
        is_everyday = isinstance(failure.error, UnfittableError) and images.b_values is None
        if not present or (kind in needed and not is_everyday):
            raise failure.error
    if not present:
        raise InputError(
            f"No T1, T1c, FLAIR, T2 or diffusion series was recognised in {images.folder}."
        )
    return list(left_out_warnings(found).values())


def left_out_warnings(found: FolderSeries) -> dict[str, str]:
    """By the kind of series that is not settled."""
    unreadable = {kind: each.warning for kind, each in found.failures.items() if kind != "mask"}
    return unreadable | {
        kind: f"The {SERIES_TITLES[kind]} was left out, as {len(rivals)} series fit equally"
        f"{_numbers(rivals)}: choose one with --{kind}."
        for kind, rivals in found.ambiguous.items()
        if kind != "mask"
    }


def _numbers(rivals: Sequence[Candidate[Any]]) -> str:
    """A file's name may be the patient's, so a result does not hold it."""
    numbers = [each.dicom_number for each in rivals if each.dicom_number]
    return f" (numbers {', '.join(numbers)})" if numbers else ""


def _choice_between(rivals: Sequence[Candidate[Any]], kind: str) -> str:
    # File names are the user's own; a DICOM description could hold anything.
    named = rivals[:_MOST_NAMED]
    names = [f"series {each.dicom_number}" if each.dicom_number else each.name for each in named]
    how = "FOLDER#NUMBER" if rivals[0].dicom_number else "FILE"
    first_s = min((each.start_s for each in named if each.start_s is not None), default=None)
    traits = [
        f"{name} is {_traits(each, first_s)}"
        for name, each in zip(names, named, strict=True)
        if isinstance(each.source, Volume)
    ]
    choice = f"the {SERIES_TITLES.get(kind, kind)} could be {' or '.join(names)}: "
    return f"{choice}choose with --{kind} {how}" + (f" ({'; '.join(traits)})" if traits else "")


def _traits(candidate: Candidate[Volume], first_s: float | None) -> str:
    grid = Grid.of(candidate.source.frames[0])
    plane = _PLANES[int(abs(grid.steps_mm[:, 2]).argmax())]
    steps = " x ".join(f"{step:.2g}" for step in grid.spacing_mm)
    traits = [f"{plane} with {grid.size[2]} slices and voxels of {steps} mm"]
    if sequence := candidate.source.acquisition.sequence:
        traits.append(sequence)
    if first_s is not None and (later_s := (candidate.start_s or first_s) - first_s):
        traits.append(f"scanned {later_s / 60:.0f} min later")
    return ", ".join(traits)
