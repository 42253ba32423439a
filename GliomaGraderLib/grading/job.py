"""The main job: from a study's files to its measurements, grade and report."""

from collections.abc import Sequence
from pathlib import Path

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import DicomFiles, PathLike, Source, Volume
from GliomaGraderLib.core.vocabulary import Progress, silent
from GliomaGraderLib.grading.edits import check_edit_fits, with_edit
from GliomaGraderLib.grading.examination import Examination, Examiner, examine
from GliomaGraderLib.grading.grader import Grader
from GliomaGraderLib.io.paths import check_writable, names_file
from GliomaGraderLib.io.result_folder import SEGMENTATION, edited_segmentation
from GliomaGraderLib.models.model import Model
from GliomaGraderLib.preprocessing.alignment import read_and_align
from GliomaGraderLib.reporting.folder import write_outputs
from GliomaGraderLib.segmentation.placement import mask_source


def grade(
    folder: PathLike | DicomFiles | None = None,
    *,
    t1: Source | None = None,
    t1c: Source | None = None,
    t2: Source | None = None,
    flair: Source | None = None,
    dwi: Source | Sequence[Source] | None = None,
    b_values: Sequence[float] | None = None,
    adc: Source | None = None,
    adc_unit: str | None = None,
    dynamic: Source | None = None,
    frame_times: Sequence[float] | None = None,
    no_registration: bool = False,
    trust_series: bool = False,
    mask: Source | None = None,
    labels: str | None = None,
    ignore_mask: bool = False,
    no_enhancement: bool = False,
    trust_roi: bool = False,
    interval: float | None = None,
    treated: bool = False,
    id: str | None = None,
    age: float | None = None,
    sex: str | None = None,
    model: PathLike | None = None,
    out: PathLike | None = None,
    dicom: bool = False,
    progress: Progress = silent,
) -> Result:
    """Measure and grade one study.

    An image is a `SimpleITK.Image`, or the path of a NIfTI, NRRD or MHA file or a DICOM folder.

    Args:
        folder: A study folder, in which the series are found. A named series overrides it.
        t1: The T1 before contrast agent, which enhancement needs.
        t1c: The T1 after contrast agent. The default model needs it, or else ADC and the age.
        t2: The T2.
        flair: The FLAIR. The default model needs it.
        dwi: A 4D diffusion image, or a list of volumes.
        b_values: One for each DWI volume, in s/mm². By default, those stored with the DWI.
        adc: An ADC map, instead of a DWI.
        adc_unit: The map's unit, such as "mm2/s" or "1e-6". By default it is inferred.
        dynamic: A dynamic contrast series.
        frame_times: Its times in seconds: one for each frame, or the one step between frames.
        no_registration: Take the headers' positions as right.
        trust_series: Grade even if the checks of the series fail.
        mask: Your own regions. By default the segmentation in `out` if you have edited it, or
            else the folder's mask, or else automatic ones.
        labels: What the mask's values mean, such as "brats2021" or "enhancing=3,oedema=2".
        ignore_mask: Segment automatically even if the folder holds a mask.
        no_enhancement: State that the tumour does not enhance.
        trust_roi: Grade even if the checks of the ROI against the images fail.
        interval: Seconds from the T1 to the T1c. By default, from the DICOM tags.
        treated: The tumour has been operated on or otherwise treated.
        id: The label that heads the report. By default, a neutral code.
        age: In years. By default, from the DICOM tags.
        sex: "F" or "M". By default, from the DICOM tags.
        model: A trained model's folder, or "gg-cad". By default, the bundled grade model.
        out: A folder for `result.json`, the report, the segmentation and the maps. A file in it
            that you made or changed is never replaced.
        dicom: Also write DICOM SEG and SR there, which keep the patient's identifiers.
        progress: Called with the fraction done and what is happening.

    Returns:
        The result. A study that cannot be graded is still measured, and has a `reason`.

    Raises:
        InputError: An input cannot be read or is impossible, or `out` cannot be written.

    Example:
        >>> result = grade("study", age=54, out="result")
        >>> print(result.status)
        graded
        >>> probability = result.grade["probabilities"]["4"]
    """
    request = Request.from_arguments(locals())
    grader = Grader(Model(model))
    if out is None:
        return grader.grade(examine(request, progress))
    check_writable(Path(out))
    examination = _examine_for(Path(out), request, progress)
    return write_result(Path(out), grader.grade(examination), examination, progress, dicom=dicom)


def write_result(
    folder: Path, result: Result, examination: Examination, progress: Progress, *, dicom: bool
) -> Result:
    """Returns the result as it was written."""
    progress(0.9, "Writing the report")
    aligned = examination.aligned
    source = mask_source(aligned, examination.options)
    mask = source.path if isinstance(source, Volume) else source
    if not names_file(mask, folder / SEGMENTATION):
        check_edit_fits(aligned, folder)
    return write_outputs(
        folder,
        result,
        aligned,
        examination.case,
        mask=mask,
        drawing=examination.drawing,
        dicom=dicom,
    )


def _examine_for(folder: Path, request: Request, progress: Progress) -> Examination:
    edited = edited_segmentation(folder)
    if edited is None or not request.options.uses_folder_mask:
        return examine(request, progress)
    aligned = read_and_align(request.images, progress)
    check_edit_fits(aligned, folder)
    return Examiner(aligned, progress).examine(with_edit(request, edited).options)
