"""How a study's series were picked from its folder, kept while they are the ones in use."""

from collections.abc import Generator
from dataclasses import asdict, replace

from GliomaGraderModule.scene import shelf, state
from GliomaGraderModule.scene.checksums import Checksums, node_checksum
from GliomaGraderModule.worker.messages import Choices

_ADC_SOURCES = ("adc", "dwi")


def remember(choices: Choices) -> Generator[None, None, None]:
    """For the current study, whose series are set."""
    series = {}
    for kind in choices.evidence:
        series[kind] = yield from node_checksum(state.nodes(kind), labels=None)
    state.store("choices", {"series": series, "said": asdict(choices)})


def about(checksums: Checksums) -> Choices:
    """Nothing once a picked series was replaced, and nothing of one that has been added since."""
    for holder in (None, *shelf.shelved()):
        stored = state.stored("choices", holder) or {}
        series = stored.get("series")
        if series and all(checksums.of(kind) == each for kind, each in series.items()):
            choices = Choices(**stored["said"])
            lacking = {
                kind: warning
                for kind, warning in choices.left_out.items()
                if not any(map(checksums.of, _ADC_SOURCES if kind in _ADC_SOURCES else [kind]))
            }
            return replace(choices, left_out=lacking)
    return Choices()
