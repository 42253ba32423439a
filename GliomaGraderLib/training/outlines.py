"""How the automatic outlines fare beside the user's own, over a cohort."""

from collections.abc import Sequence

import numpy as np

from GliomaGraderLib.cohort.outcomes import Outcome
from GliomaGraderLib.training import intervals, metrics
from GliomaGraderLib.training.bootstrap import rounded
from GliomaGraderLib.training.metrics import Metrics
from GliomaGraderLib.training.question import Question


def automatic_against_given(
    outcomes: Sequence[Outcome], truth: Sequence[int], question: Question
) -> Metrics | None:
    """Dice, and the scores by either outline on the same patients. None if no mask was given."""
    compared = [(each, n) for each, n in zip(outcomes, truth, strict=True) if each.automatic]
    if not compared:
        return None
    found: Metrics = {"patients": len(compared), "intervals": {}}
    for name in ("dice_whole", "dice_core", "dice_enhancing"):
        if values := [each.row[name] for each, _ in compared if name in each.row]:
            found[name] = rounded(float(np.mean(values)))
            ends = intervals.mean_interval(np.array(values), 0, 1)
            found["intervals"][name] = [rounded(end) for end in ends]
    both = [
        (each, each.automatic, n) for each, n in compared if each.automatic and each.automatic.grade
    ]
    found["graded_by_both"] = len(both)
    if not both:
        return found
    given, automatic, classes = zip(*both, strict=True)
    stated = {"given": question.stated(given), "automatic": question.stated(automatic)}
    same = int((stated["given"].argmax(axis=1) == stated["automatic"].argmax(axis=1)).sum())
    found["same_class"] = rounded(same / len(both))
    found["intervals"]["same_class"] = list(
        map(rounded, intervals.proportion_interval(same, len(both)))
    )
    for name, probabilities in stated.items():
        found[name] = metrics.summary(
            np.array(classes), probabilities, question.classes, question.ordered
        )
    return found
