"""What a column's title means, however it is worded."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

_DAYS_A_YEAR = 365.25
_YEARS = {
    "y|yrs?|years?|jahre": 1,
    "mos?|months?": 1 / 12,
    "wks?|weeks?": 7 / _DAYS_A_YEAR,
    "d|days": 1 / _DAYS_A_YEAR,
}
_SECONDS: dict[str, float] = {"s|secs?|seconds?": 1, "mins?|minutes?": 60}
_MILLILITRES = {"ml|cc|cm3": 1, "mm3": 0.001}
_YES_OR_NO = "(yn|yesno|01|10|truefalse)?"
_FILE = "(path|file|image)?"
_AGE = (
    "(patients?|pt|subject|diagnosis|scan|mri?)?(age|âge|alter|edad)"
    "(dx|diagnosis|scan|mri?|(at|bei)(?!.*(death|tod|last|follow|recurr|progress|relapse|censor)).+)?"
)
# For each name, its titles in lower case without spaces and punctuation; then its units' factors.
_TITLES: dict[str, tuple[str, dict[str, float]]] = {
    "id": ("(case|patient|pat|pt|subject|participant|study)id|case|patient|subject", {}),
    "folder": ("(study)?(folder|directory|dir)(path|name)?", {}),
    "t1": (f"t1(w|n|pre)?{_FILE}", {}),
    "t1c": (f"t1w?(c|ce|gd|post){_FILE}", {}),
    "t2": (f"t2w?{_FILE}", {}),
    "flair": (f"(t2)?flair{_FILE}", {}),
    "dwi": (f"dwi{_FILE}", {}),
    "adc": (f"adc(map)?{_FILE}", {}),
    "mask": (f"(mask|seg|segmentation){_FILE}", {}),
    "b_values": ("bval(ue)?s(smm2)?", {}),
    "age": (_AGE, _YEARS),
    "sex": ("(patients?)?(sex|gender|geschlecht)(mf|fm)?", {}),
    "interval": ("interval", _SECONDS),
    "treated": (f"((pre|previously)?treated|(prior|previous)(treatment|therapy)){_YES_OR_NO}", {}),
    "no_enhancement": (f"noenhancement{_YES_OR_NO}", {}),
    "whole_ml": ("whole(tumou?r)?(vol|volume)?", _MILLILITRES),
    "enhancing_ml": ("enhancing(tumou?r)?(vol|volume)?", _MILLILITRES),
}
_NEED_A_UNIT = ("whole_ml", "enhancing_ml")


@dataclass(frozen=True)
class Column:
    title: str  # as the sheet has it
    name: str
    factor: float = 1  # from the title's unit to ours

    @property
    def is_exact(self) -> bool:
        """Whether its title is its name, which puts it before others of that meaning."""
        return plain_name(self.title) == self.name


def plain_name(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).casefold()))


@lru_cache(maxsize=4096)
def column_of(title: str) -> Column:
    # Apart in "AgeAtScanMonths" too, while "T1c" stays one word.
    words = plain_name(re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", title)).split("_")
    # A unit comes last, or as in "age in years at diagnosis".
    places = [len(words) - 1, *(n - 1 for n, word in enumerate(words) if word == "at" and n)]
    for name, (titles, units) in _TITLES.items():
        for place in places:
            rest = "".join(words[:place]).removesuffix("in") + "".join(words[place + 1 :])
            if (factor := unit_factor(name, words[place])) and re.fullmatch(titles, rest):
                return Column(title, name, factor)
        own_unit = "|".join(unit for unit, factor in units.items() if factor == 1)
        ending = f"({own_unit})" if name in _NEED_A_UNIT else f"({own_unit})?"
        if re.fullmatch(f"({titles}){ending}", "".join(words)):
            return Column(title, name)
    return Column(title, plain_name(title))


def unit_factor(name: str, unit: str) -> float | None:
    """None if that is no unit of the column."""
    units = _TITLES[name][1] if name in _TITLES else {}
    return next(
        (f for pattern, f in units.items() if re.fullmatch(pattern, plain_name(unit))), None
    )


def column_key(title: str) -> str:
    return column_of(title).name
