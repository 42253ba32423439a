"""How a study was read and measured. Unlike a warning, a note asks nothing of the reader."""

from collections.abc import Iterator

from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.grading.examination import Examination
from GliomaGraderLib.measurements.enhancement import sequences_differ


def notes_about(examination: Examination) -> Iterator[str]:
    aligned = examination.aligned
    yield from aligned.study.notes
    if examination.drawing:
        yield from examination.drawing.notes
    for name, motion in aligned.motions.items():
        if motion.converged and motion.moves:
            moved = f"{motion.shift_mm:.1f} mm and {motion.rotation_degrees:.1f}°"
            yield f"The {SERIES_TITLES[name]} was moved by {moved} to align it."
    if {"t1", "t1c"} <= set(aligned.images):
        if how := sequences_differ(aligned):
            yield (
                f"T1 and T1c seem to be different sequences ({how}), so relative enhancement is "
                "approximate."
            )
        if examination.facts.interval_s is None:
            yield "There is no enhancement slope, since the T1 to T1c interval was not given."
