"""How one entry of a cohort fared: all that is kept of it once its result is on disk."""

from dataclasses import dataclass
from typing import Any, Self

from GliomaGraderLib.core.result import Grade, Idh
from GliomaGraderLib.core.vocabulary import Status


@dataclass(slots=True)
class Outcome:
    row: dict[str, Any]  # as it goes into a table
    grade: Grade | None = None
    idh: Idh | None = None
    automatic: "Outcome | None" = None  # by the automatic outline, where the user gave one

    @classmethod
    def failed(cls, id: str, reason: str) -> Self:
        return cls({"id": id, "status": Status.FAILED, "reason": reason})
