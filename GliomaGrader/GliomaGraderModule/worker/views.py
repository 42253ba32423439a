"""The images that the worker sends for Slicer's views."""

import math
from pathlib import Path

from GliomaGraderLib.core.sources import Volume
from GliomaGraderLib.grading.examination import Examiner
from GliomaGraderLib.grading.grader import neutral_label
from GliomaGraderLib.grading.warnings import about_series
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.enhancement import enhancement_map, gain_of
from GliomaGraderLib.reporting.display import Display
from GliomaGraderLib.reporting.windows import window_of
from GliomaGraderModule.worker.frames import Frames, FramesFile, finished
from GliomaGraderModule.worker.messages import InScene, Views

_FINEST_MM = 1.0  # of the enhancement map; finer voxels would show only noise
_SAME_GAIN = 0.01  # relative; less than a screen's grey levels show


def views_of(examiner: Examiner, case: Case | None, in_scene: InScene, folder: Path) -> Views:
    aligned = examiner.aligned
    white = case.white_matter if case else examiner.white_matter_before_outlining()
    moved = [name for name, motion in aligned.motions.items() if motion.moves]
    names = [name for name in aligned.anatomical_series if name in moved]
    names += ["adc"] * ("adc" in aligned.images)
    images = {name: aligned.images[name] for name in names if name not in in_scene.maps}
    if gain := gain_of(white):
        names.append("enhancement")
        if in_scene.gain and math.isclose(gain, in_scene.gain, rel_tol=_SAME_GAIN):
            gain = in_scene.gain
        else:
            images["enhancement"] = enhancement_map(aligned, white, finest_mm=_FINEST_MM)
    if case and case.mismatch:
        names.append("mismatch")
        images["mismatch"] = case.mismatch.map(aligned)
    return Views(
        label=neutral_label(aligned),
        maps={
            name: finished(FramesFile.writing(Frames.of(Volume(name, [image])), folder))
            for name, image in images.items()
        },
        gain=gain,
        map_names=names,
        windows={name: window_of(aligned, name) for name in (*aligned.anatomical_series, *names)},
        frame=Display(aligned, None).frame,
        stated_age_years=aligned.study.stated("age_years"),
        doubts=list(about_series(examiner.evidence.review)),
    )
