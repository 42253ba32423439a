"""Which series of a study each image file may be, from its name and the files beside it."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.io import series_words
from GliomaGraderLib.io.b_values import stated_b_values
from GliomaGraderLib.io.result_folder import edited_segmentation
from GliomaGraderLib.io.series_names import Candidate, candidate_from_name
from GliomaGraderLib.io.volumes import stem_of, suffix_of

# In a file's or subfolder's name. In a DICOM description, some would be the body part or a filter.
_PROCESSED = (
    "reg|registered|coreg|warped|resampled|r2s|bet|brain|masked|stripped|skullstripped|restore"
    "|norm|normali[sz]ed|crop|cropped|eq|tilt|derivatives"
)


def file_candidates(images: Sequence[Path], folder: Path) -> list[Candidate[Path]]:
    # A shared beginning is the patient's label, which may hold words such as "C" or "post".
    shared = os.path.commonprefix([path.name for path in images])  # noqa: RUF071
    label = re.sub(r"[^\W_]*$", "", shared)
    label = "" if series_words.kind_from_name(label) in SERIES_TITLES else label
    beside = {(path.parent, stem_of(path)) for path in images}
    return [_candidate(path, label, folder) for path in images if not _is_tissue_map(path, beside)]


def overlay_planes(images: Sequence[Path]) -> list[Path]:
    """dcm2niix saves the graphics that were drawn over a series as NAME_ROI1, beside NAME."""
    return [
        path
        for path in images
        if (named := re.fullmatch(r"(.+)_ROI\d+", stem_of(path)))
        and path.with_name(named[1] + suffix_of(path)) in images
    ]


def _is_tissue_map(path: Path, beside: set[tuple[Path, str]]) -> bool:
    """FSL's NAME_seg holds the three normal tissues, with the values of a tumour's parts."""
    stem = stem_of(path)
    return stem.endswith("_seg") and (path.parent, stem.replace("_seg", "_pve_0")) in beside


def _candidate(path: Path, label: str, folder: Path) -> Candidate[Path]:
    stem = stem_of(path).removeprefix(label)
    candidate = candidate_from_name(path, stem)
    if suffix_of(path) == ".seg.nrrd":
        is_edit = candidate.corrected or edited_segmentation(path.parent) == path
        candidate = replace(candidate, kind="mask", is_unknown=False, corrected=is_edit)
    elif (
        candidate.is_unknown
        and path.parent != folder
        and series_words.says(stem_of(path), "image|volume|data")
    ):
        candidate = candidate_from_name(path, path.parent.name)
    if candidate.kind == "dwi" or candidate.is_unknown:
        with contextlib.suppress(InputError):  # said when the file is read
            if stated := stated_b_values(path, Volume(path.name, [])):
                candidate = replace(candidate, b_values=series_words.shells(stated))
        if candidate.is_unknown and len(candidate.b_values) > 1:
            candidate = replace(candidate, kind="dwi", is_unknown=False)
    return replace(
        candidate,
        name=path.relative_to(folder).as_posix(),
        evidence="the file's name",
        derived=candidate.derived
        or series_words.says(f"{path.relative_to(folder).parent} {stem}", _PROCESSED),
    )
