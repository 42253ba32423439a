"""What the headline may claim, given the probability of grade 4."""

from GliomaGraderLib.core.vocabulary import Conclusion

_LIKELY = 0.8  # four in five: a surgeon who is told "likely" expects no less


def conclusion_of(grade_4_probability: float) -> Conclusion:
    if grade_4_probability >= _LIKELY:
        return Conclusion.GRADE_4
    if 1 - grade_4_probability >= _LIKELY:
        return Conclusion.LOWER_GRADE
    return Conclusion.UNCERTAIN
