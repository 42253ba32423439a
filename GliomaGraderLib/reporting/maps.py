"""The images that are computed from a study."""

import SimpleITK as sitk

from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.enhancement import enhancement_map, gain_of
from GliomaGraderLib.preprocessing.alignment import AlignedStudy


def maps(aligned: AlignedStudy, case: Case | None) -> dict[str, sitk.Image]:
    found = {
        "adc": aligned.images.get("adc"),
        "enhancement": enhancement_map(aligned, case.white_matter)
        if case and gain_of(case.white_matter)
        else None,
        "mismatch": case.mismatch.map(aligned) if case and case.mismatch else None,
    }
    return {name: image for name, image in found.items() if image is not None}
