"""Each patient's series and mask on one grid, with the transforms that brought them there."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GliomaGraderLib.cohort.cache import default_cache
from GliomaGraderLib.cohort.case_folders import folder_names
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.examining import examine_entry
from GliomaGraderLib.cohort.failures import for_each_study
from GliomaGraderLib.cohort.parallel import Failure
from GliomaGraderLib.cohort.reviewed import edit_of
from GliomaGraderLib.cohort.study_folders import ALIGNED
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array, resample
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT, ANATOMICAL_SERIES, LABELS, Progress
from GliomaGraderLib.features.by_region import RADIOMICS
from GliomaGraderLib.io.itk_names import itk_name
from GliomaGraderLib.io.output_files import write_outputs, writing
from GliomaGraderLib.io.ownership import remove_ours
from GliomaGraderLib.io.volumes import write_volume

_SERIES = (*ANATOMICAL_SERIES, "adc")
_FILES = ("mask.nii.gz", *(f"{name}{end}" for name in _SERIES for end in (".nii.gz", ".tfm")))
_CONVENTIONS = {
    "series": "On the grid of the reference series, interpolated linearly, 0 where not scanned; "
    f"in the scanner's units, and ADC in {ADC_UNIT_TEXT}",
    "mask": {role.value: value for role, value in LABELS.items()},
    "transforms": "ITK, in LPS: from the reference series to the series as it was given",
}


def check_spares_studies(entries: Sequence[Entry], out: Path) -> None:
    paths = {each for entry in entries for _, each in entry.sources() if isinstance(each, Path)}
    taken = {folder.resolve() for path in paths for folder in (path, path.parent)}
    if any(
        (out / name).resolve() in taken for name in folder_names([e.id for e in entries]).values()
    ):
        raise InputError(f"{out} holds the studies themselves: choose another folder.")


def export_aligned(
    entries: Sequence[Entry], out: Path, progress: Progress, workers: Workers
) -> None:
    names = folder_names([entry.id for entry in entries])
    job = partial(_export, out.absolute(), names, default_cache())
    found = for_each_study(job, entries, progress, workers, out)
    pairs = list(zip(entries, found, strict=True))
    written = {entry.id: each for entry, each in pairs if not isinstance(each, Failure)}
    failed = {entry.id: each.reason for entry, each in pairs if isinstance(each, Failure)}
    for name in failed.keys() - written.keys():
        remove_ours(out / names[name], _FILES)
    content = _CONVENTIONS | {"cases": written, "failed": failed}
    write_outputs(out, {ALIGNED: json.dumps(content, indent=1, ensure_ascii=False) + "\n"})


def _export(out: Path, names: dict[str, str], cache: Path, entry: Entry) -> dict[str, str]:
    case = examine_entry(entry, edit_of(entry.case_folders), cache)[1].case_for(RADIOMICS)
    aligned = case.aligned
    grid = aligned.reference_grid
    series = [name for name in _SERIES if name in aligned.images]
    images = {f"{name}.nii.gz": resample(aligned.images[name], grid) for name in series}
    images["mask.nii.gz"] = case.segmentation.on(grid).labels
    motions = {f"{name}.tfm": aligned.motions[name] for name in series if name in aligned.motions}
    with writing(out / names[entry.id], [*images, *motions], outdates=_FILES) as scratch:
        for name, values in images.items():
            write_volume(grid.image(values), scratch / name)
        for name, motion in motions.items():
            with itk_name(scratch / name) as path:
                sitk.WriteTransform(_resampling_transform(motion.matrix), path)
    return {"folder": names[entry.id], "reference_series": aligned.study.reference}


def _resampling_transform(motion: Array) -> sitk.Transform:
    back = np.linalg.inv(motion)
    return sitk.AffineTransform(back[:3, :3].ravel().tolist(), back[:3, 3].tolist())
