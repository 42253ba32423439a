"""Reading a study's files for the scene, with the choices that the command line would make."""

import uuid
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.provenance import ValueSource
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.io.series_names import Candidate
from GliomaGraderLib.preprocessing.folder_series import FolderSeries, read_folder
from GliomaGraderLib.preprocessing.loading import named_volumes
from GliomaGraderModule.worker import mailbox
from GliomaGraderModule.worker.frames import Frames, FramesFile
from GliomaGraderModule.worker.messages import StudyContent


def read_study(request: Request, folder: Path) -> StudyContent:
    """Each series goes into a file in `folder`, so that Slicer can take them in one at a time."""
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
            drawing = read_drawing(masks[0], options.labels)
            warnings += drawing.warnings
        except InputError as error:
            warnings.append(str(error))
    return StudyContent(
        {kind: [_saved(each, folder) for each in rivals] for kind, rivals in series.items()},
        drawing,
        warnings,
        found.notes,
    )


def _saved(candidate: Candidate[Volume], folder: Path) -> Candidate[FramesFile]:
    path = folder / f"{uuid.uuid4()}.frames"
    mailbox.save(path, Frames.of(candidate.source))
    return Candidate(FramesFile(path), candidate.name, candidate.kind, candidate.evidence)
