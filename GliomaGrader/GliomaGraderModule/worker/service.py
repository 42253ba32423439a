"""What the worker does for each request. It has no scene, and keeps the aligned study."""

import json
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import GliomaGraderLib
from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Images, Options, split_keywords
from GliomaGraderLib.core.vocabulary import LABELS
from GliomaGraderLib.features.catalogue import feature_set
from GliomaGraderLib.features.feature_set import tumour_without_oedema
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.io import discovery, masks, series_names
from GliomaGraderLib.io.paths import check_writable
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.folder import maps
from GliomaGraderLib.segmentation.completion import Segmentation
from GliomaGraderModule.worker import messages
from GliomaGraderModule.worker.messages import Frames, Graded, Parcel, Parts


class Service:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: tuple[Images, Grader] | None = None

    def progress(self, fraction: float, activity: str) -> None:
        with (self.folder / messages.PROGRESS).open("a", encoding="ascii") as log:
            log.write(json.dumps([fraction, activity]) + "\n")

    def grade(
        self, keywords: dict[str, Any], have: list[str], out: Path | None, dicom: bool
    ) -> Graded:
        """`have` names the maps that the scene holds already."""
        if out is not None:
            check_writable(out)
        model = Model(keywords.get("model"))
        grader, options = self._grader(keywords)
        result, case = grader.grade(options, model)
        if out is not None:
            grader.write(out, options, result, case, dicom=dicom)
        aligned = grader.aligned
        moved = {
            n: i
            for n, i in aligned.images.items()
            if n in aligned.motions and aligned.motions[n].moves
        }
        images = {
            name: image for name, image in (moved | maps(aligned, case)).items() if name not in have
        }
        frames = {
            name: Frames.of_image(name, image)
            for name, image in images.items()
            if name != "dynamic"
        }
        if case is None:
            return Graded(result, frames, None, None)
        found = case.segmentation
        parts = _all_parts(found) if found.origin == "automatic" else Parts(found.grid, found.added)
        focus = tumour_without_oedema(case)
        centre_mm = tuple(found.grid.points_mm(np.argwhere(focus).mean(axis=0)).tolist())
        return Graded(result, frames, parts, centre_mm)

    def segment(self, keywords: dict[str, Any]) -> Parts:
        grader, options = self._grader(keywords)
        seen = grader.examine(replace(options, mask=None, labels=None, ignore_mask=True))
        if seen.case is None:
            raise InputError(seen.obstacle)
        return _all_parts(seen.case.segmentation)

    def features(self, keywords: dict[str, Any], name: str) -> dict[str, list[float]]:
        grader, options = self._grader(keywords)
        chosen = feature_set(name)
        columns = chosen.of(grader.case_for(options, chosen, any_roi=True), {})
        return {column: values.tolist() for column, values in columns.items()}

    def read_folder(self, folder: Path) -> tuple[series_names.Proposal[Any], dict[str, str]]:
        """The proposal with its series read, and why each of the unreadable ones is so."""
        self.progress(0.1, "Reading the folder")
        proposal: series_names.Proposal[Any] = series_names.propose(
            discovery.find_candidates(folder)
        )
        problems = {}
        for group in (proposal.chosen, proposal.ambiguous):
            for role, candidates in list(group.items()):
                try:
                    group[role] = [
                        replace(c, source=self._read(c.source, role, c.name)) for c in candidates
                    ]
                except InputError as error:
                    problems[role] = str(error)
                    del group[role]
        if not (proposal.chosen or proposal.ambiguous):
            raise InputError(
                next(iter(problems.values()), f"No series was recognised in {folder}.")
            )
        return proposal, problems

    def library(self, function: str, keywords: dict[str, Any]) -> Any:
        return getattr(GliomaGraderLib, function)(**keywords, progress=self.progress)

    def _read(self, source: Any, role: str, name: str) -> Parcel | Drawing:
        """A parcel each, so that Slicer can take them in one at a time."""
        if role == "mask":
            return masks.read_drawing(source)
        path = self.folder / f"{uuid.uuid4()}.parcel"
        messages.save(path, replace(Frames.of(discovery.read_source(source, role)), name=name))
        return Parcel(path)

    def _grader(self, keywords: dict[str, Any]) -> tuple[Grader, Options]:
        images, options = split_keywords(keywords)
        sources = [
            images.folder,
            images.t1,
            images.t1c,
            images.t2,
            images.flair,
            images.adc,
            images.dynamic,
        ]
        sources += images.dwi if isinstance(images.dwi, list) else [images.dwi]
        # Files can change unseen; parcels are named after their content.
        reusable = all(source is None or isinstance(source, Parcel) for source in sources)
        if not (reusable and self._kept and self._kept[0] == images):
            self._kept = None
            opened = Images(**{name: _opened(value) for name, value in vars(images).items()})
            self._kept = (
                images,
                Grader(opened, self.progress, needs_mask=options.uses_folder_mask),
            )
        return self._kept[1], replace(options, mask=_opened(options.mask))


def _all_parts(found: Segmentation) -> Parts:
    return Parts(found.grid, {role: found.labels == value for role, value in LABELS.items()})


def _opened(value: Any) -> Any:
    if isinstance(value, list):
        return [_opened(each) for each in value]
    if not isinstance(value, Parcel):
        return value
    volume = messages.load(value.path).volume()
    files = volume.acquisition.files
    if (
        files
        and not volume.acquisition.patient_key
        and (found := discovery.dicom_series(files, volume.name))
    ):
        return replace(volume, acquisition=found[0].acquisition)  # loaded by Slicer's DICOM module
    return volume
