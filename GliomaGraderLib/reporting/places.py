"""A place in the brain, in words."""

from collections.abc import Mapping

from GliomaGraderLib.reporting.wording import joined

_NAMED_SHARE = 0.25  # a lobe with less is touched, but is not where the lesion lies
_NO_LOBES = {
    "insula": "insula",
    "deep": "deep structures",
    "cerebellum": "cerebellum",
    "brainstem": "brainstem",
}


def named_lobes(shares: Mapping[str, float]) -> list[str]:
    first, second, *_ = sorted(shares, key=shares.__getitem__, reverse=True)
    return [first, second] if shares[second] >= _NAMED_SHARE else [first]


def place_words(side: str | None, shares: Mapping[str, float]) -> str:
    """Such as "the left frontal lobe", or "the frontal and parietal lobes, on both sides"."""
    lobes = named_lobes(shares)
    if lobes == ["brainstem"]:
        return "the brainstem"
    if _NO_LOBES.keys().isdisjoint(lobes):
        place = f"{joined(lobes, 'and')} lobe{'s' * (len(lobes) > 1)}"
    else:
        place = joined([_NO_LOBES.get(name, f"{name} lobe") for name in lobes], "and")
    return f"the {place}, on both sides" if side == "both" else f"the {side} {place}"
