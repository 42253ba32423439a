"""Whether each series looks like what it is said to be."""

from collections.abc import Mapping

import numpy as np

from GliomaGraderLib.core.geometry import Array, Mask
from GliomaGraderLib.core.vocabulary import SERIES_TITLES

# A series is doubted only when its own name gets less than this probability.
_DOUBTED = 0.02
# Two series are swapped if that is both likely in itself and far likelier than their names.
_SWAP_PROBABILITY = 0.25
_SWAP_ODDS = 200
_SAME_IMAGE_CORRELATION = 0.9995  # two scans always differ by their noise


def same_image(standard: Mapping[str, Array], brain: Mask) -> str | None:
    samples = {name: values[brain][::11] for name, values in standard.items()}
    for name, other in (
        ("t1c", "t1"),
        ("t1c", "flair"),
        ("t1c", "t2"),
        ("flair", "t1"),
        ("flair", "t2"),
    ):
        pair = [samples[key] for key in (name, other) if key in samples and np.ptp(samples[key])]
        if len(pair) == 2 and np.corrcoef(pair)[0, 1] > _SAME_IMAGE_CORRELATION:
            return f"The {SERIES_TITLES[name]} is the same image as the {SERIES_TITLES[other]}."
    return None


def swapped(looks: Mapping[str, Mapping[str, float]]) -> str | None:
    for name, own in looks.items():
        for other, theirs in looks.items():
            crossed = own[other] * theirs[name]
            if name < other and crossed > max(
                _SWAP_PROBABILITY, _SWAP_ODDS * own[name] * theirs[other]
            ):
                return f"The {SERIES_TITLES[name]} and the {SERIES_TITLES[other]} seem swapped."
    return None


def misnamed(name: str, looks: Mapping[str, float]) -> str | None:
    if looks[name] >= _DOUBTED:
        return None
    likely = max(looks, key=looks.__getitem__)
    if likely == "other":
        return f"The {SERIES_TITLES[name]} does not look like an MR image of a brain."
    kind = "T1 without contrast agent" if likely == "t1" else SERIES_TITLES[likely]
    return f"The image given as {SERIES_TITLES[name]} looks like a {kind}."
