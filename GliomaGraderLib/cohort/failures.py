"""Why a study failed, without the names of its folders and files: they may be the patient's."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from GliomaGraderLib.cohort.entries import NO_STUDY, Entry
from GliomaGraderLib.cohort.parallel import Failure, for_each
from GliomaGraderLib.core.options import Workers
from GliomaGraderLib.core.sources import DicomFiles
from GliomaGraderLib.core.vocabulary import SERIES_TITLES, Progress
from GliomaGraderLib.io.paths import split_selector
from GliomaGraderLib.io.result_folder import SEGMENTATION
from GliomaGraderLib.io.series_names import kind_from_name
from GliomaGraderLib.io.volumes import stem_of, suffix_of

T = TypeVar("T")
_TITLES = SERIES_TITLES | {"mask": "mask"}
_REST_OF_PATH = r"(?:[/\\][^\s'\"]*[^\s'\".,:;])?"
_OTHER_PATH = re.compile(r"'(?:[A-Za-z]:)?[/\\][^']*'|(?<![^\s(])(?:[A-Za-z]:)?[/\\]\S+[^\s.,:;]")


def for_each_study(
    job: Callable[[Entry], T],
    entries: Sequence[Entry],
    progress: Progress,
    workers: Workers,
    out: Path,
) -> list[T | Failure]:
    """`for_each`, for a job that needs images and writes to `out`."""
    checked = [e if e.has_images or e.problem else replace(e, problem=NO_STUDY) for e in entries]
    return [
        Failure(without_paths(found.reason, entry, out)) if isinstance(found, Failure) else found
        for entry, found in zip(entries, for_each(job, checked, progress, workers), strict=True)
    ]


def without_paths(reason: str, entry: Entry, out: Path) -> str:
    """Each file is called by what it is: "The FLAIR file is truncated"."""
    for folder in (out.absolute(), *(each.parent for each in entry.case_folders)):
        edit = rf"{re.escape(str(folder))}[/\\][^/\\]+[/\\]{re.escape(SEGMENTATION)}"
        reason = re.sub(edit, f"the reviewed {SEGMENTATION}", reason)
    try:
        words = {str(out.absolute()): "the output folder"} | dict(_words_for_paths(entry))
    except (OSError, ValueError):
        return "One of its paths cannot be opened."
    for text in sorted((text for text in words if text in reason), key=len, reverse=True):
        named = rf"(?:[Tt]he (?:study )?folder )?{re.escape(text)}{_REST_OF_PATH}"
        reason = re.sub(named, words[text], reason)
    reason = _OTHER_PATH.sub("a file", reason)
    return reason[:1].upper() + reason[1:]


def _words_for_paths(entry: Entry) -> Iterator[tuple[str, str]]:
    for name, source in entry.sources():
        if isinstance(source, DicomFiles):
            yield from _words_for_files(source.files)
        elif isinstance(source, Path):
            path = split_selector(source)[0]
            is_folder = name == "folder" or path.is_dir()
            yield from _words_for_files(path.rglob("*") if is_folder else path.parent.glob("*"))
            yield str(path), f"the {_TITLES.get(name, 'study')} {'folder' if is_folder else 'file'}"


def _words_for_files(paths: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for path in paths:
        title = _TITLES.get(kind_from_name(stem_of(path)) or "") if suffix_of(path) else None
        words = f"the {title} file" if title else "a file of the study"
        yield str(path), words
        if suffix_of(path):
            # Also as seen from each folder above it.
            yield from ((path.relative_to(above).as_posix(), words) for above in path.parents)
