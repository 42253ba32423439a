"""Whether each series looks like what it is said to be."""

from collections.abc import Iterator, Mapping

import numpy as np

from GliomaGraderLib.core.vocabulary import ANATOMICAL_SERIES, SERIES_TITLES
from GliomaGraderLib.preprocessing.alignment import AlignedStudy

# The probability that its own name must get. A T1c must show its contrast agent: without it,
# any tumour would pass for one that does not enhance.
_LEAST_PROBABILITY = {"t1": 0.02, "t1c": 0.5, "t2": 0.02, "flair": 0.02}
# Two series are swapped if that is both likely in itself and far likelier than their names.
_SWAP_PROBABILITY = 0.25
_SWAP_ODDS = 200
_SAME_IMAGE_CORRELATION = 0.9995  # two scans always differ by their noise
_COMPARED = (("t1c", "t1"), ("t1c", "flair"), ("t1c", "t2"), ("flair", "t1"), ("flair", "t2"))


def identity_doubts(aligned: AlignedStudy) -> dict[str, str]:
    """The reason, for each series that is doubted."""
    looks = {name: _looks(aligned, name) for name in aligned.anatomical_series}
    # The more telling reason replaces the vaguer one.
    return dict([*_misnamed(looks), *_swapped(looks), *_repeated(aligned)])


def _looks(aligned: AlignedStudy, name: str) -> dict[str, float]:
    """An image whose edges follow the reference's shows this brain, however poor it is."""
    looks = aligned.looks(name)
    if name not in aligned.motions or not aligned.motions[name].confirmed:
        return looks
    of_a_brain = {kind: looks[kind] for kind in ANATOMICAL_SERIES}
    return {kind: value / sum(of_a_brain.values()) for kind, value in of_a_brain.items()}


def _misnamed(looks: Mapping[str, Mapping[str, float]]) -> Iterator[tuple[str, str]]:
    for name, own in looks.items():
        if own[name] >= _LEAST_PROBABILITY[name]:
            continue
        title = SERIES_TITLES[name]
        likely = max(own, key=own.__getitem__)
        if likely == "other":
            yield name, f"The {title} does not look like an MR image of a brain."
        else:
            kind = "T1 without contrast agent" if likely == "t1" else SERIES_TITLES[likely]
            yield name, f"The image given as {title} looks like a {kind}."


def _swapped(looks: Mapping[str, Mapping[str, float]]) -> Iterator[tuple[str, str]]:
    for name, own in looks.items():
        for other, theirs in looks.items():
            crossed = own[other] * theirs[name]
            as_named = own[name] * theirs[other]
            if name != other and crossed > max(_SWAP_PROBABILITY, _SWAP_ODDS * as_named):
                first, second = sorted((SERIES_TITLES[name], SERIES_TITLES[other]))
                yield name, f"The {first} and the {second} seem swapped."


def _repeated(aligned: AlignedStudy) -> Iterator[tuple[str, str]]:
    samples = {
        name: np.nan_to_num(aligned.working(name)[aligned.working_brain][::11])
        for name in aligned.anatomical_series
    }
    for name, other in _COMPARED:
        pair = [samples[key] for key in (name, other) if key in samples and np.ptp(samples[key])]
        if len(pair) == 2 and np.corrcoef(pair)[0, 1] > _SAME_IMAGE_CORRELATION:
            yield (
                name,
                f"The {SERIES_TITLES[name]} is the same image as the {SERIES_TITLES[other]}.",
            )
