"""Examining a cohort's study, with its reviewed outline, and segmenting it only once."""

import contextlib
from pathlib import Path

from GliomaGraderLib.cohort.cache import load_arrays, store_arrays
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.fingerprints import digest_of, library_digest
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.grading.edits import check_edit_fits, with_edit
from GliomaGraderLib.grading.examination import Examination, Examiner
from GliomaGraderLib.networks.inputs import tumour_input
from GliomaGraderLib.networks.tumour import CERTAIN_LOGIT, TumourMap
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.preprocessing.study import content_hash
from GliomaGraderLib.segmentation.evidence import Evidence


def examine_entry(entry: Entry, edit: Path | None, cache: Path) -> tuple[Examiner, Examination]:
    """`edit` is a reviewed segmentation in a batch's folder, which goes before any other mask."""
    about_study = {name: value for name, value in entry.keywords.items() if name != "dicom"}
    request = Request.from_keywords(about_study | {"id": entry.id})
    if edit is not None:
        request = with_edit(request, edit)
    aligned = read_and_align(request.images, needs_mask=request.options.uses_folder_mask)
    if edit is not None:
        check_edit_fits(aligned, edit.parent)
    examiner = Examiner(aligned)
    if not examiner.evidence.network_obstacle:
        examiner.evidence.tumour = _tumour_map(examiner.evidence, cache)
    return examiner, examiner.examine(request.options)


def _tumour_map(evidence: Evidence, cache: Path) -> TumourMap | None:
    """Kept by what the network is shown, so that it outlasts a new age, mask, model or path."""
    brain = evidence.aligned.working_brain
    shown = content_hash(evidence.grid, tumour_input(evidence.series, brain), brain)
    path = cache / f"{digest_of(shown, list(evidence.series), library_digest('networks'))}.npz"
    if path.exists():
        return TumourMap(evidence.grid, **load_arrays(path))
    if (found := evidence.tumour) is None:
        return None
    # Nothing tells logits beyond certainty apart, and without them the file is small.
    arrays = {"logits": found.logits.clip(-CERTAIN_LOGIT, CERTAIN_LOGIT), "lesions": found.lesions}
    with contextlib.suppress(InputError):  # a cache that cannot be written costs only time
        store_arrays(path, arrays)
    return TumourMap(evidence.grid, **arrays)
