"""Telling the user what a cohort's job used, inferred and left out."""

import logging
from collections.abc import Iterable, Sequence

LOG = logging.getLogger("GliomaGraderLib")
_MOST_LISTED = 10


def tell(notes: Iterable[str]) -> None:
    """As warnings, which Python shows even if the program has set up no logging."""
    for note in notes:
        LOG.warning("%s", note)


def listed(names: Sequence[str], most: int = _MOST_LISTED) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def ids_listed(ids: Sequence[str]) -> str:
    """So that the id 10 is not read as a count."""
    return f"{'id' if len(ids) == 1 else 'ids'} {listed(ids)}"
