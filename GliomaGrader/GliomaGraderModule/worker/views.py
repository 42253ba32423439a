"""The images that the worker sends for Slicer's views."""

from collections.abc import Collection

from GliomaGraderLib.grading.examination import Examiner
from GliomaGraderLib.grading.grader import neutral_label
from GliomaGraderLib.grading.warnings import about_series
from GliomaGraderLib.measurements.case import Case
from GliomaGraderLib.measurements.enhancement import enhancement_map
from GliomaGraderLib.reporting.display import Display
from GliomaGraderLib.reporting.maps import maps
from GliomaGraderLib.reporting.windows import window_of
from GliomaGraderModule.worker.frames import Frames
from GliomaGraderModule.worker.messages import Views


def views_of(examiner: Examiner, case: Case | None, *, without: Collection[str]) -> Views:
    aligned = examiner.aligned
    moved = [name for name, motion in aligned.motions.items() if motion.moves]
    images = {name: aligned.images[name] for name in aligned.anatomical_series if name in moved}
    images |= maps(aligned, case)
    if case is None:
        first = enhancement_map(aligned, examiner.white_matter_before_outlining())
        images |= {} if first is None else {"enhancement": first}
    return Views(
        label=neutral_label(aligned),
        maps={name: Frames.of_image(name, images[name]) for name in images if name not in without},
        map_names=list(images),
        windows={name: window_of(aligned, name) for name in (*aligned.anatomical_series, *images)},
        frame=Display(aligned, None).frame,
        stated_age_years=aligned.study.stated("age_years"),
        doubts=list(about_series(examiner.evidence.review)),
    )
