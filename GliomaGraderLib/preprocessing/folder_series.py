"""A study folder's series, chosen and read. The command line and the panel both start here."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Grid
from GliomaGraderLib.core.options import Images
from GliomaGraderLib.core.sources import DicomFiles, Volume
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.io.discovery import read_source, survey
from GliomaGraderLib.io.dwi_parts import joined_dwi
from GliomaGraderLib.io.masks import is_anatomy
from GliomaGraderLib.io.series_names import Candidate, by_kind, by_preference
from GliomaGraderLib.io.volumes import Acquired
from GliomaGraderLib.preprocessing.recognition import Found, recognised
from GliomaGraderLib.preprocessing.rivals import (
    ReadRival,
    is_source_of,
    may_lie_on,
    nameless_warning,
)
from GliomaGraderLib.preprocessing.series_checks import checked_series
from GliomaGraderLib.preprocessing.series_looks import looks_of
from GliomaGraderLib.preprocessing.study import Series

NEEDED_SERIES = ("t1c", "flair")  # for a grade; the others only add to it
_ORDER = (*NEEDED_SERIES, "t1", "t2", "adc", "dwi", "dynamic")


@dataclass(frozen=True)
class Failure:
    """Why a series that the folder has cannot be used."""

    error: InputError  # names the file
    warning: str  # names nothing, and so can go into a result


@dataclass
class FolderSeries:
    """By kind: a key of `SERIES_TITLES`, or "mask". A mask's source is for `read_drawing`."""

    chosen: dict[str, Candidate[Any]] = field(default_factory=dict)  # each source a `Volume`
    ambiguous: dict[str, list[Candidate[Any]]] = field(default_factory=dict)  # read as well
    failures: dict[str, Failure] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)  # the chosen ones, checked
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_folder(
    images: Images, given: Mapping[str, Volume] | None = None, *, needs_mask: bool = True
) -> FolderSeries:
    """The series of `images.folder`, other than those that were `given` and read already."""
    assert images.folder is not None
    folder = images.folder if isinstance(images.folder, DicomFiles) else Path(images.folder)
    content = survey(folder)
    reader = _Reader(images, given or {})
    reader.found.warnings += content.warnings
    reader.read(content.candidates, needs_mask=needs_mask)
    return reader.found


class _Reader:
    def __init__(self, images: Images, given: Mapping[str, Volume]) -> None:
        self.found = FolderSeries()
        self._images = images
        self._given = given
        self._volumes: dict[Any, Volume] = {}
        self._looks: dict[Any, dict[str, float]] = {}

    def read(self, candidates: list[Found], *, needs_mask: bool) -> None:
        taken = {
            candidate: kind
            for kind, volume in self._given.items()
            for candidate in candidates
            if is_source_of(candidate, volume)
        }
        kinds = by_kind(recognised(candidates, self._looks_of, taken))
        if needs_mask and "mask" in kinds:
            self._choose("mask", kinds["mask"])
        for kind in _ORDER:
            if kind in kinds and self._is_wanted(kind, kinds):
                self._choose(kind, self._on_the_masks_grid(self._of_this_day(kind, kinds[kind])))
        if "dwi" in self.found.chosen:
            if self.found.ambiguous.pop("adc", None):
                self.found.notes.append("Several ADC maps fit equally, so the DWI was used.")
            if failure := self.found.failures.pop("adc", None):
                self.found.notes.append(failure.warning)

    def _is_wanted(self, kind: str, kinds: Mapping[str, object]) -> bool:
        """One source of ADC is enough: the map, unless b-values were given for the DWI."""
        if kind not in ("adc", "dwi"):
            return kind not in self._given
        if {"adc", "dwi"} & {*self._given, *self.found.chosen}:
            return False
        return kind == "dwi" or self._images.b_values is None or "dwi" not in kinds

    def _choose(self, kind: str, rivals: list[Found]) -> None:
        usable, failures = self._best_that_can_be_read(kind, rivals)
        if not usable:
            self.found.failures |= {kind: failures[0]} if failures else {}
            return
        self.found.warnings += [f"{failure.warning} Another was found." for failure in failures]
        if len(usable) > 1:
            self.found.ambiguous[kind] = [each.candidate for each in usable]
            return
        (chosen,) = usable
        self.found.chosen[kind] = chosen.candidate
        self.found.warnings += chosen.warnings
        if chosen.series is not None:
            self.found.series[kind] = replace(chosen.series, evidence=chosen.candidate.evidence)
            self.found.notes += chosen.candidate.source.notes

    def _best_that_can_be_read(
        self, kind: str, rivals: list[Found]
    ) -> tuple[list[ReadRival], list[Failure]]:
        usable: list[ReadRival] = []
        failures = []
        for tier in by_preference(rivals) if rivals else ():
            for parts in tier:
                try:
                    read = self._read_mask(parts[0]) if kind == "mask" else self._read(kind, parts)
                except InputError as error:
                    failures.append(Failure(error, nameless_warning(error, kind, parts)))
                    continue
                if read and not any(read.repeats(earlier) for earlier in usable):
                    usable.append(read)
            if usable:
                break
        return usable, failures

    def _read(self, kind: str, parts: Sequence[Found]) -> ReadRival:
        volumes = [self._volume(part, kind) for part in parts]
        volume = joined_dwi(volumes, self._images.b_values) if kind == "dwi" else volumes[0]
        series, warnings = checked_series(volume, kind, self._images)
        if parts[0].is_unknown:
            title = SERIES_TITLES[kind]
            warnings.append(f"The {title} was recognised by its look alone. Please check.")
        name = " with ".join(part.name for part in parts)
        return ReadRival(replace(parts[0], source=volume, name=name), series, warnings)

    def _read_mask(self, candidate: Found) -> ReadRival | None:
        source = candidate.source
        source = read_source(source, "mask") if isinstance(source, Path) else source
        if is_anatomy(source):
            self.found.notes.append("A mask of the brain or of its parts was left out.")
            return None
        return ReadRival(replace(candidate, source=source), None, [])

    def _volume(self, candidate: Found, kind: str) -> Volume:
        return self._volumes.pop(candidate.source, None) or read_source(candidate.source, kind)

    def _looks_of(self, candidate: Found) -> dict[str, float]:
        source = candidate.source
        if source not in self._looks:
            self._looks[source] = {}
            # What is wrong with a series is said if it is chosen.
            with contextlib.suppress(InputError):
                self._volumes[source] = read_source(source, "t1")
                series, _ = checked_series(self._volumes[source], "t1", self._images)
                self._looks[source] = looks_of(series.image)
        return self._looks[source]

    def _of_this_day(self, kind: str, rivals: list[Found]) -> list[Found]:
        """The first series that is settled says which of a patient's visits is meant."""
        settled: list[Acquired] = [*self._given.values(), *self.found.series.values()]
        days = {each.acquisition.study_date for each in settled} - {""}
        dated = [
            each for each in rivals if each.dicom_number and each.source.acquisition.study_date
        ]
        other_days = [
            each for each in dated if days and each.source.acquisition.study_date not in days
        ]
        kept = [each for each in rivals if each not in other_days]
        if not kept and kind in NEEDED_SERIES:
            return rivals  # to be refused, with their names
        if not kept:
            self.found.warnings.append(
                f"The {SERIES_TITLES[kind]} was left out: it is of another day."
            )
        return kept

    def _on_the_masks_grid(self, rivals: list[Found]) -> list[Found]:
        """A pipeline's folder has each series in several spaces, and its mask in one."""
        mask = self.found.chosen.get("mask")
        if len(rivals) < 2 or mask is None or not isinstance(mask.source, Volume):
            return rivals
        grid = Grid.of(mask.source.frames[0])
        return [each for each in rivals if may_lie_on(each, grid)] or rivals
