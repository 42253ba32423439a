"""What the worker does for each message. It has no scene, and keeps the aligned study."""

import json
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, assert_never

import SimpleITK as sitk

import GliomaGraderLib
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import LOG
from GliomaGraderLib.core.options import Images, Request
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.core.vocabulary import Origin
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.grading.examination import Examination, Examiner
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.grading.job import write_result
from GliomaGraderLib.io import discovery
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.segmentation.parts import Segmentation
from GliomaGraderModule.worker import mailbox
from GliomaGraderModule.worker.frames import FramesFile
from GliomaGraderModule.worker.messages import (
    AlignStudy,
    EvaluateModel,
    ExtractFeatures,
    GradeCohort,
    Graded,
    GradeStudy,
    MeasureCohort,
    Message,
    Parts,
    ReadQueue,
    ReadStudy,
    RegradeCase,
    SegmentStudy,
    TrainModel,
    Views,
)
from GliomaGraderModule.worker.reading import read_study, with_choices
from GliomaGraderModule.worker.views import views_of


class Service:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        LOG.addHandler(_Forwarder(self._progress))
        self._checked: dict[FramesFile, sitk.Image] = {}
        self._kept: tuple[Images, Examiner] | None = None

    def answer(self, message: Message) -> Any:
        match message:
            case ReadStudy(request):
                self._progress(0.1, "Reading the images")
                self._kept = None
                content, self._checked = read_study(request, self.folder)
                return content
            case AlignStudy(request, in_scene):
                return views_of(self._examiner(request), None, in_scene, self.folder)
            case SegmentStudy():
                return self._segment(message)
            case GradeStudy():
                return self._grade(message)
            case ExtractFeatures(request, name):
                return self._features(request, name)
            case GradeCohort(cohort, out, model, workers):
                return GliomaGraderLib.batch(
                    cohort, out=out, model=model, **vars(workers), progress=self._progress
                )
            case MeasureCohort(cohort, out, settings, workers):
                return GliomaGraderLib.cohort_features(
                    cohort, out=out, **settings, **vars(workers), progress=self._progress
                )
            case ReadQueue(out, cohort):
                return _review_queue(out, cohort)
            case RegradeCase(out, case_id, cohort):
                self._progress(0.3, "Grading the reviewed outlines")
                return GliomaGraderLib.regrade(out, case_id, cohort=cohort)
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

    def _progress(self, fraction: float | None, activity: str) -> None:
        """Without a fraction, it is a note for the user."""
        with (self.folder / mailbox.PROGRESS).open("a", encoding="ascii") as log:
            log.write(json.dumps([fraction, activity]) + "\n")

    def _grade(self, message: GradeStudy) -> Graded:
        if message.out is not None:
            check_writable(message.out)
        grader = Grader(Model(message.request.options.model))
        examiner = self._examiner(message.request)
        examination = _examined(examiner, message.request)
        result = with_choices(grader.grade(examination), message.choices)
        if message.out is not None:
            result = write_result(
                message.out, result, examination, self._progress, dicom=message.dicom
            )
        case = examination.case
        views = views_of(examiner, case, message.in_scene, self.folder)
        if case is None:
            return Graded(result, views, None)
        found = case.segmentation
        anew = examination.drawing is None or found.origin == Origin.CORRECTED
        return Graded(result, views, _all_parts(found) if anew else Parts(found.grid, found.added))

    def _segment(self, message: SegmentStudy) -> tuple[Parts, Views]:
        examiner = self._examiner(message.request)
        examination = examiner.examine(replace(message.request.options, ignore_mask=True))
        if (case := examination.case) is None:
            raise InputError(examination.why_no_case)
        return _all_parts(case.segmentation), views_of(
            examiner, case, message.in_scene, self.folder
        )

    def _features(self, request: Request, name: str) -> dict[str, list[float]]:
        chosen = feature_set(name)
        # Features of any ROI are a measurement, not a grade.
        examination = _examined(self._examiner(request), request.changed(trust_roi=True))
        columns = chosen.of(examination.case_for(chosen), {})
        return {column: values.tolist() for column, values in columns.items()}

    def _examiner(self, request: Request) -> Examiner:
        images = request.images
        if not (_cannot_change(images) and self._kept and self._kept[0] == images):
            self._kept = None  # the last study's memory is free before the next is read
            opened = Images(
                **{name: _opened(value, self._checked) for name, value in vars(images).items()}
            )
            self._checked = {}
            needs_mask = request.options.uses_folder_mask
            aligned = read_and_align(opened, self._progress, needs_mask=needs_mask)
            self._kept = (images, Examiner(aligned, self._progress))
        return self._kept[1]


class _Forwarder(logging.Handler):
    def __init__(self, send: Callable[[None, str], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(None, record.getMessage())


def _review_queue(out: Path, cohort: Cohort | None) -> Any:
    from GliomaGraderLib.cohort.known_batches import batch_in

    if cohort is None and batch_in(out).source is None:
        return None
    return GliomaGraderLib.review_queue(out, cohort=cohort)


def _examined(examiner: Examiner, request: Request) -> Examination:
    return examiner.examine(replace(request.options, mask=_opened(request.options.mask, {})))


def _cannot_change(images: Images) -> bool:
    """A user's file can change unseen, while a `FramesFile` never does."""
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


def _all_parts(found: Segmentation) -> Parts:
    return Parts(found.grid, found.parts, found.tags())


def _opened(value: Any, checked: dict[FramesFile, sitk.Image]) -> Any:
    if isinstance(value, list):
        return [_opened(each, checked) for each in value]
    if not isinstance(value, FramesFile):
        return value
    volume = value.frames().volume([checked[value]] if value in checked else None)
    files = volume.acquisition.files
    if (
        files
        and not volume.acquisition.patient_key
        and (found := discovery.dicom_series(files, volume.name))
    ):
        return replace(volume, acquisition=found[0].acquisition)  # loaded by Slicer's DICOM module
    return volume
