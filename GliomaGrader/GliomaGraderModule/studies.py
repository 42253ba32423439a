"""Getting a study into the scene and choosing its series."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Images, Request
from GliomaGraderLib.core.sources import DicomFiles, Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.grading.demo import synthetic_study, without_mask
from GliomaGraderLib.io import series_names
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.io.series_names import Proposal
from GliomaGraderLib.io.series_words import b_from_name
from GliomaGraderModule.scene import (
    choices,
    loaded_volumes,
    new_segments,
    own_nodes,
    shelf,
    state,
    volume_nodes,
)
from GliomaGraderModule.scene.packing import filed
from GliomaGraderModule.session import Session
from GliomaGraderModule.worker.frames import Frames
from GliomaGraderModule.worker.messages import ReadStudy, StudyContent
from GliomaGraderModule.worker.runner import Job

CHOOSE = "Please choose"
_SEVERAL_PATIENTS = (
    "The scene holds volumes of several studies. These are from the one in the first slice view."
)


def opening_folder(session: Session, folder: Path) -> Job[dict[str, Any]]:
    return opening(session, Request(Images(folder=folder)), origin=folder.resolve().name)


def opening(session: Session, request: Request, *, origin: str) -> Job[dict[str, Any]]:
    """Loads the series that may be needed; those that are ambiguous are left to the user."""
    session.require()
    content: StudyContent = yield ReadStudy(request)
    shelf.begin_study()
    state.store("opened_from", origin)
    loaded: Proposal[Any] = Proposal()
    for kind, rivals in content.series.items():
        for rival in rivals:
            title = rival.name if rivals[1:] else kind
            node = yield from volume_nodes.add_frames(rival.source.frames(), title)
            yield from filed(node, session.runner.worker, rival.source)
            group = loaded.ambiguous if rivals[1:] else loaded.chosen
            group.setdefault(kind, []).append(replace(rival, source=node))
    keywords, lines = _adopted(loaded)
    if content.drawing is not None:
        reference = state.reference_node(Request.from_keywords(keywords))
        keywords["mask"] = new_segments.add_drawing(content.drawing, reference)
        lines.append("The study's mask was loaded; its segments' roles are under Outline.")
    warnings = [f"⚠ {each}" for each in content.warnings]
    state.store("proposal", [*warnings, *lines, *content.choices.notes])
    read = dict.fromkeys(("folder", "mask", "labels", *SERIES_TITLES))
    state.update_inputs(**request.changed(**read).keywords())
    _shown(keywords)
    yield from choices.remember(content.choices)
    return keywords


def propose_from_scene() -> dict[str, Any]:
    """From one patient's volumes alone."""
    patients = loaded_volumes.by_patient()
    for found in patients:
        proposal = series_names.propose(
            series_names.candidate_from_name(node, own_nodes.title_of(node)) for node in found
        )
        for group in (proposal.chosen, proposal.ambiguous):
            group.pop("mask", None)
        if proposal.chosen or proposal.ambiguous:
            break
    else:
        raise InputError("No volume in the scene has a name that says which series it is.")
    notes = [_SEVERAL_PATIENTS] * (len(patients) > 1)
    keywords, lines = _adopted(proposal)
    shelf.turn_to(Request.from_keywords(keywords))
    state.store("proposal", lines + notes)
    state.update_inputs(**dict.fromkeys((*SERIES_TITLES, "b_values")))
    return _shown(keywords)


def with_t1c(node: Any) -> dict[str, Any]:
    """The inputs to set when the user picks a T1c, which may be another patient's.

    That inherits no outline, age or result, but does keep the other series for the user to change.
    """
    series = vars(state.request().images) | {"t1c": node}
    is_new = shelf.turn_to(Request.from_keywords({"t1c": node, "flair": series["flair"]}))
    return series if is_new and not state.nodes("t1c") else {"t1c": node}


def opening_demo(*, with_mask: bool) -> Job[dict[str, Any]]:
    keywords = synthetic_study() if with_mask else without_mask(synthetic_study())
    shelf.begin_study()
    state.store("opened_from", "Sample Data")
    for kind in ("t1", "t1c", "flair", "dwi"):
        images = keywords[kind] if kind == "dwi" else [keywords[kind]]
        frames = Frames.of(
            Volume(kind, images, keywords.pop("b_values") if kind == "dwi" else None)
        )
        keywords[kind] = yield from volume_nodes.add_frames(
            frames, f"{SERIES_TITLES[kind]}, synthetic"
        )
    if with_mask:
        drawing = read_drawing(keywords["mask"], keywords.pop("labels"))
        keywords["mask"] = new_segments.add_drawing(drawing, keywords["t1c"])
    state.store("proposal", ["This study is synthetic, not a patient."])
    return _shown(keywords)


def database_cohort() -> dict[str, dict[str, Any]]:
    """Every study in Slicer's DICOM database, under a neutral code made from its UID."""
    database: Any = getattr(slicer, "dicomDatabase", None)
    patients = database.patients() if database is not None and database.isOpen else ()
    cohort = {}
    for study in (study for patient in patients for study in database.studiesForPatient(patient)):
        files = [
            Path(file)
            for series in database.seriesForStudy(study)
            for file in database.filesForSeries(series)
        ]
        label = f"study-{hashlib.sha256(study.encode()).hexdigest()[:10]}"
        cohort[label] = {"folder": DicomFiles(tuple(files), label)}
    if not cohort:
        raise InputError("Slicer's DICOM database holds no study.")
    return cohort


def _adopted(proposal: Proposal[Any]) -> tuple[dict[str, Any], list[str]]:
    if "adc" in proposal.chosen:
        proposal.chosen.pop("dwi", None)
        proposal.ambiguous.pop("dwi", None)
    keywords: dict[str, Any] = {kind: found[0].source for kind, found in proposal.chosen.items()}
    if len(diffusion := proposal.chosen.get("dwi", [])) > 1:
        keywords["dwi"] = [each.source for each in diffusion]
        keywords["b_values"] = [b_from_name(each.name) for each in diffusion]
    by_evidence: dict[str, list[str]] = {}
    for kind, title in SERIES_TITLES.items():
        if kind in proposal.chosen:
            by_evidence.setdefault(proposal.chosen[kind][0].evidence, []).append(title)
    lines = [
        f"{', '.join(titles)}: proposed from {evidence}."
        for evidence, titles in by_evidence.items()
    ]
    lines += [
        f"{CHOOSE} the {SERIES_TITLES[kind]}: it could be "
        f"{' or '.join(each.name for each in rivals)}."
        for kind, rivals in proposal.ambiguous.items()
    ]
    return keywords, lines


def _shown(keywords: dict[str, Any]) -> dict[str, Any]:
    state.update_inputs(**keywords)
    own_nodes.relabel()
    if "t1c" in keywords:
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetActiveVolumeID(keywords["t1c"].GetID())
        application.PropagateVolumeSelection()
    return keywords
