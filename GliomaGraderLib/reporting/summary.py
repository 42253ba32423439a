"""The findings as a radiologist would dictate them. It states only what was measured."""

from collections.abc import Mapping
from typing import Any

from GliomaGraderLib.core.measurements import Findings, Lesion, Measurements, Size
from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT
from GliomaGraderLib.reporting.places import named_lobes, place_words
from GliomaGraderLib.reporting.wording import joined

STRUCTURE_WORDS = {
    "deep_nuclei": "the deep nuclei",
    "callosum": "the corpus callosum",
    "ventricle": "a ventricle",
}
_NOTABLE_NECROSIS = 0.1  # of the tumour; less may be the fluid in sulci within the outline
_HELD_SHARE = 0.7  # with less in the lobes that are named, a lesion is only centred there
_NOTABLE_ML = 0.5


def summary(findings: Findings, regions: Mapping[str, Measurements], *, is_lesion: bool) -> str:
    """An ROI that failed its checks may be no lesion, or only part of one, and is called an ROI."""
    if is_lesion:
        sentences = [_lesion(findings, regions), _extent(findings), _signal(findings)]
    else:
        whole = regions["whole"]
        place = _in(whole["side"], findings["lobes"])
        sentences = [
            f"The ROI measures {volume_words(whole['volume_ml'])}{place}",
            "It is not described as a lesion, since it or the series failed a check",
        ]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


def size_words(size: Size) -> str:
    lengths_mm = (size["anteroposterior_mm"], size["transverse_mm"], size["craniocaudal_mm"])
    return " × ".join(f"{mm:.0f}" for mm in lengths_mm) + " mm"


def volume_words(volume_ml: Any) -> str:
    if volume_ml < 0.1:
        return "under 0.1 mL"
    return f"{volume_ml:.0f} mL" if volume_ml >= 10 else f"{volume_ml:.1f} mL"


def _in(side: str | None, lobes: Mapping[str, float] | None) -> str:
    if not lobes:
        return ""
    held = sum(lobes[name] for name in named_lobes(lobes))
    return f"{' centred' * (held < _HELD_SHARE)} in {place_words(side, lobes)}"


def _lesion(findings: Findings, regions: Mapping[str, Measurements]) -> str:
    main, *others = findings["lesions"] or []
    if main["measured_on"] == "enhancing":
        kind, parts = "enhancing lesion", _around_a_mass(findings, regions, main)
    else:
        kind, parts = _without_a_mass(findings, regions)
        others = [each for each in others if each["measured_on"] == "whole"]  # not its own nodules
    if findings["disputed_centre_mm"]:
        volume = f"a volume of {volume_words(regions['whole']['volume_ml'])} in all"
        kind, parts = (
            "lesion",
            [volume, *_fluid(findings, "necrosis or cyst"), "enhancement that is in doubt"],
        )
    text = f"{kind}{_in(main['side'], main['lobes'])}, {size_words(main['size'])}"
    if parts:
        text += f", with {joined(parts, 'and')}"
    if others:
        text += (
            f"; {len(others)} further {'lesion is' if len(others) == 1 else 'lesions are'} outlined"
        )
    return text


def _around_a_mass(
    findings: Findings, regions: Mapping[str, Measurements], main: Lesion
) -> list[str]:
    volumes_ml = {name: region["volume_ml"] or 0.0 for name, region in regions.items()}
    parts = [f"{volume_words(volumes_ml['enhancing'])} of enhancing tumour"]
    parts += _fluid(findings, "necrosis or cyst")
    if "core" not in regions:
        return parts
    if (flair_ml := volumes_ml["whole"] - volumes_ml["core"]) >= _NOTABLE_ML:
        lobes = findings["lobes"]
        elsewhere = main["lobes"] and findings["main_lobe"] not in named_lobes(main["lobes"])
        place = _in(regions["whole"]["side"], lobes) if elsewhere else ""
        parts.append(f"{volume_words(flair_ml)} of non-enhancing FLAIR abnormality{place}")
    return parts


def _without_a_mass(
    findings: Findings, regions: Mapping[str, Measurements]
) -> tuple[str, list[str]]:
    parts = [
        f"a volume of {volume_words(regions['whole']['volume_ml'])}",
        *_fluid(findings, "cyst"),
    ]
    if "enhancing" not in regions:
        return "lesion", [*parts, "enhancement not assessed"]
    if not (enhancing_ml := regions["enhancing"]["volume_ml"]):
        return "non-enhancing lesion", parts
    return "largely non-enhancing lesion", [*parts, f"{volume_words(enhancing_ml)} of enhancement"]


def _fluid(findings: Findings, name: str) -> list[str]:
    share = findings["necrotic_share"] or 0.0
    return [f"{share:.0%} {name}"] if share >= _NOTABLE_NECROSIS else []


def _extent(findings: Findings) -> str:
    whole: Mapping[str, Any] = findings["reach"] or {}
    core: Mapping[str, Any] = findings["core_reach"] or {}
    beyond_core = {name: reached for name, reached in whole.items() if not core.get(name)}
    subjects = {"the tumour core": core, "the FLAIR abnormality" if core else "it": beyond_core}
    clauses = [
        f"{subject} {said}" for subject, reach in subjects.items() if (said := _reaches(reach))
    ]
    if whole.get("across_midline") is False:
        clauses.append("there is no extension across the midline")
    return "; ".join(clauses)


def _reaches(reach: Mapping[str, bool | None]) -> str:
    reached = [words for name, words in STRUCTURE_WORDS.items() if reach.get(name)]
    verbs = [f"reaches {joined(reached, 'and')}"] if reached else []
    if reach.get("across_midline"):
        verbs.append("extends across the midline")
    return ", and ".join(verbs)


def _signal(findings: Findings) -> str:
    clauses = []
    if spot := findings["adc_hot_spot"]:
        clauses.append(f"the lowest ADC in solid tumour is {spot['mean']:.0f} × {ADC_UNIT_TEXT}")
    if (fraction := findings["mismatch_fraction"]) is not None:
        cyst = ", cyst included" if _fluid(findings, "cyst") else ""
        clauses.append(f"T2-FLAIR mismatch is measured in {fraction:.0%} of the lesion{cyst}")
    return "; ".join(clauses)
