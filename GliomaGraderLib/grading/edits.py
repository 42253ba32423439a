"""Grading with the segmentation that a person has edited in a result folder."""

from pathlib import Path

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid, oriented_as
from GliomaGraderLib.core.options import Request
from GliomaGraderLib.io.result_folder import edited_segmentation, reference_image_hash
from GliomaGraderLib.io.volumes import read_volume
from GliomaGraderLib.preprocessing.alignment import AlignedStudy
from GliomaGraderLib.preprocessing.study import image_hash


def with_edit(request: Request, edited: Path) -> Request:
    """A label scheme describes the mask that the edit supersedes."""
    return request.changed(mask=edited, labels=None, ignore_mask=None)


def check_edit_fits(aligned: AlignedStudy, folder: Path) -> None:
    """Refuses a result folder whose edited segmentation was made for other images."""
    edited = edited_segmentation(folder)
    made_for = reference_image_hash(folder)
    if edited is None or made_for in aligned.hashes.values():
        return
    # The same image may once have been read with its axes in another order.
    reference = aligned.study.series[aligned.study.reference].image
    if made_for != image_hash(oriented_as(reference, Grid.of(read_volume(edited).frames[0]))):
        raise InputError(
            f"{edited} was edited for other images: choose another folder, or name it as the "
            "mask if it fits these."
        )
