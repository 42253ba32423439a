"""Reading a study's files for the scene, with the choices that the command line would make."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.io.series_names import Candidate
from GliomaGraderLib.preprocessing.folder_series import FolderSeries, read_folder
from GliomaGraderLib.preprocessing.loading import left_out_warnings, named_volumes
from GliomaGraderLib.segmentation.placement import with_the_series_transform
from GliomaGraderModule.worker.frames import Frames, FramesFile, finished
from GliomaGraderModule.worker.messages import Choices, StudyContent


def read_study(request: Request, folder: Path) -> tuple[StudyContent, dict[FramesFile, sitk.Image]]:
    """Each series goes into a file in `folder`, so that Slicer can take them in one at a time.

    Also returns the checked image of each file that has one, which aligning need not make again.
    """
    images, options = request.images, request.options
    named = named_volumes(images)
    found = FolderSeries()
    if images.folder is not None:
        found = read_folder(images, named, needs_mask=options.uses_folder_mask)
    series = {
        kind: [Candidate(volume, kind, kind, ValueSource.GIVEN)] for kind, volume in named.items()
    }
    series |= {kind: [each] for kind, each in found.chosen.items()} | found.ambiguous
    masks: list[Any] = [each.source for each in series.pop("mask", [])]
    masks += [] if options.mask is None else [options.mask]
    if not series:
        refusals = (failure.error for failure in found.failures.values())
        raise next(refusals, InputError(f"No series was recognised in {images.folder}."))
    warnings = found.warnings + [str(failure.error) for failure in found.failures.values()]
    drawing = None
    if len(masks) > 1:
        warnings.append(f"The folder holds {len(masks)} masks, so none was loaded.")
    elif masks:
        try:
            volumes = [each.source for rivals in series.values() for each in rivals]
            grids = [(Grid.of(each.frames[0]), each.unused_grid) for each in volumes]
            drawing = read_drawing(with_the_series_transform(masks[0], grids), options.labels)
            warnings += drawing.warnings
        except InputError as error:
            warnings.append(str(error))
    with ThreadPoolExecutor() as pool:
        files = pool.map(partial(_saved, folder), series.values())
        saved = dict(zip(series, files, strict=True))
    checked = {
        saved[kind][0].source: found.series[kind].image
        for kind in ANATOMICAL_SERIES
        # An image that had to be mended is checked again, so that the result says so.
        if kind in found.series and not found.warnings
    }
    evidence = {kind: each.evidence for kind, each in found.series.items()}
    choices = Choices(evidence, left_out_warnings(found), found.warnings, found.notes)
    return StudyContent(saved, drawing, warnings, choices), checked


def with_choices(result: Result, choices: Choices) -> Result:
    series = result.provenance["series"].copy()
    for kind, evidence in choices.evidence.items():
        name = "adc" if kind == "dwi" else kind
        series[name] = {**series[name], "identified_by": evidence}
    return replace(
        result,
        warnings=_each_once(*choices.warnings, *choices.left_out.values(), *result.warnings),
        notes=_each_once(*choices.notes, *result.notes),
        provenance={**result.provenance, "series": series},
    )


def _each_once(*sentences: str) -> list[str]:
    return list(dict.fromkeys(sentences))


def _saved(folder: Path, rivals: list[Candidate[Volume]]) -> list[Candidate[FramesFile]]:
    files = (finished(FramesFile.writing(Frames.of(each.source), folder)) for each in rivals)
    return [
        Candidate(file, each.name, each.kind, each.evidence)
        for file, each in zip(files, rivals, strict=True)
    ]
