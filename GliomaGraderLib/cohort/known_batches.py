"""The user's private list of batches, which ties each to its cohort.

It is kept apart from the batches, because results are passed on and must hold no paths.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_state_path

from GliomaGraderLib.cohort.cache import APPLICATION, store_privately
from GliomaGraderLib.cohort.entries import Entry
from GliomaGraderLib.cohort.fingerprints import digest_of
from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.notes import tell
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.models.model import WEIGHTS


@dataclass(frozen=True)
class KnownBatch:
    out: str
    source: str | None  # the sheet or folder; None for a cohort that a program passed
    model: str
    folder_names: dict[str, str]  # by a digest of each case's id and the place of its images

    def cohort(self) -> Path:
        if self.source is None:
            raise InputError(f"{self.out} was not graded from a sheet or folder: give its cohort.")
        return Path(self.source)


def batch_in(out: Path) -> KnownBatch:
    if (known := _read(_record_of(out))) is None:
        raise InputError(
            f"The cohort of {out} is not known here: run the batch into that folder again, which "
            "keeps its reviewed outlines."
        )
    return known


def every_batch() -> list[KnownBatch]:
    found = filter(None, map(_read, sorted(_folder().glob("*.json"))))
    return [batch for batch in found if Path(batch.out).is_dir()]


def case_folders(entry: Entry, batches: Sequence[KnownBatch]) -> tuple[Path, ...]:
    key = _key(entry)
    return tuple(Path(b.out, b.folder_names[key]) for b in batches if key in b.folder_names)


def remember(
    out: Path, cohort: Cohort, model: Path, entries: Sequence[Entry], names: Mapping[str, str]
) -> None:
    """The cases of an earlier run stay known: their folders, and their reviews, are still there."""
    earlier = _read(_record_of(out))
    known = KnownBatch(
        out=str(out.resolve()),
        source=None if isinstance(cohort, Mapping) else str(_resolved(Path(cohort))),
        model=model.name if model.parent == WEIGHTS else str(model.resolve()),
        folder_names=(earlier.folder_names if earlier else {})
        | {_key(entry): names[entry.id] for entry in entries},
    )
    try:
        store_privately(_record_of(out), json.dumps(asdict(known)).encode())
    except InputError:
        tell(["Your list of batches cannot be written, so other commands will not find this one."])


def _resolved(cohort: Path) -> Path:
    """A sheet's paths are relative to where it is named, even if that is a link."""
    return cohort.resolve() if cohort.is_dir() else cohort.parent.resolve() / cohort.name


def _folder() -> Path:
    return user_state_path(APPLICATION, appauthor=False) / "batches"


def _record_of(out: Path) -> Path:
    return _folder() / f"{digest_of(out.resolve())}.json"


def _read(record: Path) -> KnownBatch | None:
    try:
        return KnownBatch(**json.loads(record.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _key(entry: Entry) -> str:
    return digest_of(entry.id, entry.image_places)
