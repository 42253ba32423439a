"""One case of a batch: its folder, which is written again only if something has changed."""

import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.fingerprints import fingerprint
from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.cohort.reviewed import edit_hash, edit_of
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import silent
from GliomaGraderLib.io import ownership, result_folder
from GliomaGraderLib.io.paths import write_text
from GliomaGraderLib.io.result_folder import OUTPUTS, REFERENCE_IMAGE, REPORT, RESULT, SEGMENTATION
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.reporting.rows import result_row

_STAMP = ".fingerprint"
_RESERVED = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|results\.csv|overview\.html"


@dataclass(frozen=True)
class Stamp:
    """What a folder's result was made from, and what only the grading itself could tell."""

    inputs: str
    edit: str | None  # the hash of the reviewed segmentation
    columns: dict[str, Any]
    automatic: dict[str, Any] | None  # `grade` and `idh`, had the outline been automatic


def folder_names(ids: Sequence[str]) -> dict[str, str]:
    """The id itself where that is a safe name on every system, even one that ignores case."""
    uses = Counter(name.casefold() for name in set(ids))

    def safe(name: str) -> str:
        plain = re.sub(r"[^\w\-. ()+]", "_", name)[:60].strip(". ")
        is_taken = re.fullmatch(_RESERVED, name, re.I) or ownership.is_for_earlier(name.casefold())
        if plain == name and uses[name.casefold()] == 1 and not is_taken:
            return name
        return f"{plain.replace('.', '_')}~{hashlib.sha256(name.encode()).hexdigest()[:10]}"

    return {name: safe(name) for name in ids}


def read_stamp(folder: Path) -> Stamp | None:
    try:
        return Stamp(**json.loads((folder / _STAMP).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def grade_case(out: Path, names: dict[str, str], model: Path, cache: Path, entry: Entry) -> Outcome:
    folder = out / names[entry.id]
    chosen = Model(model)
    edit = edit_of([folder, *entry.case_folders])
    inputs = fingerprint(entry, entry.id, chosen.hash)
    current = (
        each for each in (folder, *entry.case_folders) if _is_current(each, inputs, edit_hash(edit))
    )
    if (done := next(current, None)) != folder:
        (folder / _STAMP).unlink(missing_ok=True)
        for leftover in folder.glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        if done is None:
            stamp = _graded(folder, entry, edit, chosen, cache, inputs)
            write_text(folder / _STAMP, json.dumps(asdict(stamp)))
        else:
            _copy(done, folder)
    return _outcome(folder)


def withdraw(folder: Path) -> None:
    """Takes an earlier result away, and keeps what a person made of it."""
    if folder.is_dir():
        (folder / _STAMP).unlink(missing_ok=True)
        result_folder.remove_outputs(folder)


def _is_current(folder: Path, inputs: str, edit: str | None) -> bool:
    if (stamp := read_stamp(folder)) is None or (stamp.inputs, stamp.edit) != (inputs, edit):
        return False
    has_outline = edit is not None or (folder / SEGMENTATION).exists()
    return has_outline and (folder / REPORT).exists() and ownership.is_ours(folder / RESULT)


def _graded(
    folder: Path, entry: Entry, edit: Path | None, model: Model, cache: Path, inputs: str
) -> Stamp:
    # Imported by the workers alone: the process that waits for them needs no imaging code.
    from GliomaGraderLib.cohort.comparison import compared_with_automatic
    from GliomaGraderLib.cohort.doubt import doubt_columns
    from GliomaGraderLib.cohort.examining import examine_entry
    from GliomaGraderLib.grading.grader import Grader
    from GliomaGraderLib.grading.job import write_result

    made_from = edit_hash(edit)  # before it is read: it may be saved again meanwhile
    grader = Grader(model)
    examiner, examination = examine_entry(entry, edit, cache)
    columns, automatic = compared_with_automatic(examiner, examination, grader)
    dicom = bool(entry.keywords.get("dicom"))
    result = write_result(folder, grader.grade(examination), examination, silent, dicom=dicom)
    columns = doubt_columns(result, examination, columns.get("dice_whole")) | columns
    answer = {"grade": automatic.grade, "idh": automatic.idh} if automatic else None
    return Stamp(inputs, made_from, columns, answer)


def _copy(source: Path, folder: Path) -> None:
    earlier = result_folder.unrecorded_outputs(folder)
    with ownership.replacing_ours(folder, outdates=OUTPUTS, moving=earlier) as scratch:
        for name in OUTPUTS:
            if ownership.is_ours(source / name):
                shutil.copyfile(source / name, scratch / name)
    ownership.record(folder, {REFERENCE_IMAGE: result_folder.reference_image_hash(source) or ""})
    write_text(folder / _STAMP, (source / _STAMP).read_text(encoding="utf-8"))


def _outcome(folder: Path) -> Outcome:
    result = Result.from_json((folder / RESULT).read_text(encoding="utf-8"))
    stamp = read_stamp(folder)
    assert stamp is not None
    row = result_row(result) | stamp.columns | {"folder": folder.name}
    automatic = Outcome({}, **stamp.automatic) if stamp.automatic else None
    return Outcome(row, result.grade, result.idh, automatic)
