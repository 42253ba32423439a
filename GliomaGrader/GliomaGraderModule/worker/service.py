"""What the worker does for each message. It has no scene, and keeps the aligned study."""

import json
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any, assert_never

import numpy as np

import GliomaGraderLib
from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Images, Request
from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import tumour_without_oedema
from GliomaGraderLib.grading.examination import Examination, Examiner
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.grading.job import write_result
from GliomaGraderLib.io import discovery, masks, series_names
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.reporting.maps import maps
from GliomaGraderLib.segmentation.parts import Segmentation
from GliomaGraderModule.worker import mailbox
from GliomaGraderModule.worker.frames import Frames, FramesFile
from GliomaGraderModule.worker.messages import (
    EvaluateModel,
    ExtractFeatures,
    FolderContent,
    GradeCohort,
    Graded,
    GradeStudy,
    Message,
    Parts,
    ReadFolder,
    SegmentStudy,
    TrainModel,
)


class Service:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: tuple[Images, Examiner] | None = None

    def answer(self, message: Message) -> Any:
        match message:
            case ReadFolder(folder):
                return self._read_folder(folder)
            case SegmentStudy(request):
                return self._segment(request)
            case GradeStudy():
                return self._grade(message)
            case ExtractFeatures(request, name):
                return self._features(request, name)
            case GradeCohort(cohort, out, model, workers):
                return GliomaGraderLib.batch(
                    cohort, out=out, model=model, **vars(workers), progress=self._progress
                )
            case TrainModel(cohort, out, options, workers):
                return GliomaGraderLib.train(
                    cohort, out=out, **vars(options), **vars(workers), progress=self._progress
                )
            case EvaluateModel(cohort, out, target, model, workers):
                return GliomaGraderLib.evaluate(
                    cohort,
                    out=out,
                    target=target,
                    model=model,
                    **vars(workers),
                    progress=self._progress,
                )
            case _:
                assert_never(message)

    def _progress(self, fraction: float, activity: str) -> None:
        with (self.folder / mailbox.PROGRESS).open("a", encoding="ascii") as log:
            log.write(json.dumps([fraction, activity]) + "\n")

    def _grade(self, message: GradeStudy) -> Graded:
        if message.out is not None:
            check_writable(message.out)
        grader = Grader(Model(message.request.options.model))
        examination = self._examine(message.request)
        result = grader.grade(examination)
        if message.out is not None:
            result = write_result(
                message.out, result, examination, self._progress, dicom=message.dicom
            )
        images = _images_for_scene(examination, without=message.maps_in_scene)
        if (case := examination.case) is None:
            return Graded(result, images, None, None)
        found = case.segmentation
        anew = examination.drawing is None or found.origin == Origin.CORRECTED
        parts = _all_parts(found) if anew else Parts(found.grid, found.added)
        middle_mm = found.grid.points_mm(np.argwhere(tumour_without_oedema(case)).mean(axis=0))
        return Graded(result, images, parts, tuple(result.disputed_centre_mm or middle_mm.tolist()))

    def _segment(self, request: Request) -> Parts:
        examination = self._examine(request.changed(mask=None, labels=None, ignore_mask=True))
        if examination.case is None:
            raise InputError(examination.why_no_case)
        return _all_parts(examination.case.segmentation)

    def _features(self, request: Request, name: str) -> dict[str, list[float]]:
        chosen = feature_set(name)
        # Features of any ROI are a measurement, not a grade.
        columns = chosen.of(self._examine(request.changed(trust_roi=True)).case_for(chosen), {})
        return {column: values.tolist() for column, values in columns.items()}

    def _read_folder(self, folder: Path) -> FolderContent:
        self._progress(0.1, "Reading the folder")
        proposal: series_names.Proposal[Any] = series_names.propose(
            discovery.find_candidates(folder)
        )
        problems = []
        for group in (proposal.chosen, proposal.ambiguous):
            for kind, candidates in list(group.items()):
                try:
                    group[kind] = [
                        replace(c, source=self._read(c.source, kind, c.name)) for c in candidates
                    ]
                except InputError as error:
                    problems.append(str(error))
                    del group[kind]
        if not (proposal.chosen or proposal.ambiguous):
            raise InputError(problems[0] if problems else f"No series was recognised in {folder}.")
        return FolderContent(proposal, problems)

    def _read(self, source: Any, kind: str, name: str) -> FramesFile | Drawing:
        """A file each, so that Slicer can take them in one at a time."""
        if kind == "mask":
            return masks.read_drawing(source)
        path = self.folder / f"{uuid.uuid4()}.frames"
        mailbox.save(path, replace(Frames.of(discovery.read_source(source, kind)), name=name))
        return FramesFile(path)

    def _examine(self, request: Request) -> Examination:
        images = request.images
        if not (_cannot_change(images) and self._kept and self._kept[0] == images):
            self._kept = None  # the last study's memory is free before the next is read
            opened = Images(**{name: _opened(value) for name, value in vars(images).items()})
            needs_mask = request.options.uses_folder_mask
            aligned = read_and_align(opened, self._progress, needs_mask=needs_mask)
            self._kept = (images, Examiner(aligned, self._progress))
        return self._kept[1].examine(replace(request.options, mask=_opened(request.options.mask)))


def _cannot_change(images: Images) -> bool:
    """A user's file can change unseen, while a `FramesFile` is named after its content."""
    dwi = images.dwi if isinstance(images.dwi, list) else [images.dwi]
    others = [
        images.folder,
        images.t1,
        images.t1c,
        images.t2,
        images.flair,
        images.adc,
        images.dynamic,
    ]
    return all(source is None or isinstance(source, FramesFile) for source in (*dwi, *others))


def _images_for_scene(examination: Examination, *, without: list[str]) -> dict[str, Frames]:
    """The maps, and an aligned copy of each series that had to be moved."""
    aligned = examination.aligned
    moved = {
        name: image
        for name, image in aligned.images.items()
        if name in aligned.motions and aligned.motions[name].moves
    }
    images = moved | maps(aligned, examination.case)
    return {
        name: Frames.of_image(name, image)
        for name, image in images.items()
        if name not in (*without, "dynamic")
    }


def _all_parts(found: Segmentation) -> Parts:
    return Parts(found.grid, found.parts, found.tags())


def _opened(value: Any) -> Any:
    if isinstance(value, list):
        return [_opened(each) for each in value]
    if not isinstance(value, FramesFile):
        return value
    volume = mailbox.load(value.path).volume()
    files = volume.acquisition.files
    if (
        files
        and not volume.acquisition.patient_key
        and (found := discovery.dicom_series(files, volume.name))
    ):
        return replace(volume, acquisition=found[0].acquisition)  # loaded by Slicer's DICOM module
    return volume
