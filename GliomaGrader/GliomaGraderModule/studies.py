"""Getting a study into the scene and choosing its series."""

import hashlib
from pathlib import Path
from typing import Any

import slicer

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.sources import DicomFiles, Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.grading.demo import synthetic_study, without_mask
from GliomaGraderLib.io import series_names
from GliomaGraderLib.io.masks import read_drawing
from GliomaGraderLib.io.series_names import Proposal
from GliomaGraderModule import packages
from GliomaGraderModule.scene import outputs, segments, state, volume_nodes
from GliomaGraderModule.worker import mailbox
from GliomaGraderModule.worker.frames import Frames
from GliomaGraderModule.worker.messages import FolderContent, ReadFolder
from GliomaGraderModule.worker.runner import Job


def opening_folder(folder: Path) -> Job[dict[str, Any]]:
    """Loads the series that may be needed; those that are ambiguous are left to the user."""
    packages.ensure()
    content: FolderContent = yield ReadFolder(folder)
    proposal = content.proposal
    drawn = proposal.chosen.pop("mask", None)
    proposal.ambiguous.pop("mask", None)
    nodes: Proposal[Any] = Proposal()
    for group, loaded in ((proposal.chosen, nodes.chosen), (proposal.ambiguous, nodes.ambiguous)):
        for kind, candidates in group.items():
            loaded[kind] = []
            for candidate in candidates:
                frames = mailbox.load(candidate.source.path)
                candidate.source.path.unlink()
                yield None
                node = yield from volume_nodes.add_frames(frames, candidate.name)
                loaded[kind].append(
                    series_names.Candidate(node, node.GetName(), kind, candidate.evidence)
                )
    keywords = _adopted(nodes, content.problems)
    if drawn:
        keywords["mask"] = segments.add_drawing(drawn[0].source, keywords.get("t1c"))
        note = "The folder's mask was loaded; its segments' roles can be changed under Regions."
        state.store("proposal", [*state.stored("proposal"), note])
    return _shown(keywords)


def propose_from_scene() -> dict[str, Any]:
    found = [
        node
        for kind in ("vtkMRMLScalarVolumeNode", "vtkMRMLSequenceNode")
        for node in slicer.util.getNodesByClass(kind)
        if not (
            node.IsA("vtkMRMLLabelMapVolumeNode")
            or node.GetAttribute(outputs.OUTPUT)
            or node.GetHideFromEditors()
        )
        and not slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)
    ]
    proposal = series_names.propose(
        series_names.candidate_from_name(node, node.GetName()) for node in found
    )
    for group in (proposal.chosen, proposal.ambiguous):
        group.pop("mask", None)
    if not (proposal.chosen or proposal.ambiguous):
        raise InputError("No volume in the scene has a name that says which series it is.")
    return _shown(_adopted(proposal, []))


def opening_demo(*, with_mask: bool) -> Job[dict[str, Any]]:
    keywords = synthetic_study() if with_mask else without_mask(synthetic_study())
    for kind in ("t1", "t1c", "flair", "dwi"):
        images = keywords[kind] if kind == "dwi" else [keywords[kind]]
        frames = Frames.of(
            Volume(kind, images, keywords.pop("b_values") if kind == "dwi" else None)
        )
        keywords[kind] = yield from volume_nodes.add_frames(
            frames, f"Synthetic {SERIES_TITLES[kind]}"
        )
    if with_mask:
        drawing = read_drawing(keywords["mask"], keywords.pop("labels"))
        keywords["mask"] = segments.add_drawing(drawing, keywords["t1c"])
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


def _adopted(proposal: Proposal[Any], problems: list[str]) -> dict[str, Any]:
    if "adc" in proposal.chosen:
        proposal.chosen.pop("dwi", None)
        proposal.ambiguous.pop("dwi", None)
    keywords: dict[str, Any] = {kind: found[0].source for kind, found in proposal.chosen.items()}
    if len(diffusion := proposal.chosen.get("dwi", [])) > 1:
        keywords["dwi"] = [each.source for each in diffusion]
        keywords["b_values"] = [series_names.b_from_name(each.name) for each in diffusion]
    by_evidence: dict[str, list[str]] = {}
    for kind, title in SERIES_TITLES.items():
        if kind in proposal.chosen:
            by_evidence.setdefault(proposal.chosen[kind][0].evidence, []).append(title)
    lines = [
        f"{', '.join(titles)}: proposed from {evidence}."
        for evidence, titles in by_evidence.items()
    ]
    lines += [
        f"Please choose the {SERIES_TITLES[kind]}: it could be "
        f"{' or '.join(each.name for each in rivals)}."
        for kind, rivals in proposal.ambiguous.items()
    ]
    state.store("proposal", lines + problems)
    return keywords


def _shown(keywords: dict[str, Any]) -> dict[str, Any]:
    """Nothing of the previous patient carries over, but for the choice of model."""
    state.hide_mask()
    state.set_request(Request.from_keywords({"model": state.request().options.model, **keywords}))
    if "t1c" in keywords:
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetActiveVolumeID(keywords["t1c"].GetID())
        application.PropagateVolumeSelection()
    return keywords
