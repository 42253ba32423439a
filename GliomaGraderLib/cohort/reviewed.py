"""A cohort with the outlines that a person has reviewed in its batches."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from GliomaGraderLib.cohort import known_batches
from GliomaGraderLib.cohort.entries import Entry, Listing, read_cohort
from GliomaGraderLib.cohort.study_folders import is_batch
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import ids_listed
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.io.ownership import file_hash
from GliomaGraderLib.io.result_folder import edited_segmentation


def edit_of(case_folders: Iterable[Path]) -> Path | None:
    return next(filter(None, map(edited_segmentation, case_folders)), None)


def edit_hash(edit: Path | None) -> str | None:
    return file_hash(edit) if edit else None


def read_reviewed_cohort(
    cohort: Cohort, *, skip: Path | None, also: Sequence[str] = (), measured: Sequence[str] = ()
) -> Listing:
    """With each entry's folders in earlier batches. A batch's folder stands for its own cohort.

    `measured` are the columns that take the place of images in a sheet that names none.
    """
    if is_batch(cohort):
        batches = [known_batches.batch_in(Path(str(cohort)))]
        cohort = batches[0].cohort()
    else:
        batches = known_batches.every_batch()
    listing = read_cohort(cohort, also=also, skip=skip)
    if not listing.has_images:
        return read_cohort(cohort, also=[*also, *measured], skip=skip)
    entries = [
        replace(entry, case_folders=known_batches.case_folders(entry, batches))
        for entry in listing.entries
    ]
    if reviewed := [entry.id for entry in entries if _is_reviewed(entry)]:
        note = f"Reviewed outlines from a batch are used for {ids_listed(reviewed)}."
    else:
        note = "No batch with reviewed outlines is known for these studies."
    return replace(listing, entries=entries, notes=[*listing.notes, note])


def _is_reviewed(entry: Entry) -> bool:
    edits = filter(None, map(edited_segmentation, entry.case_folders))
    batches = list({file_hash(edit): edit.parents[1] for edit in edits}.values())
    if len(batches) > 1:
        raise InputError(
            f"{entry.id} was reviewed differently in {batches[0]} and in {batches[1]}: give one of "
            "these folders as the cohort."
        )
    return bool(batches)
