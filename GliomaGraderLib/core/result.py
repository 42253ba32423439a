"""What grading returns. Its fields are the keys of `result.json`."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.measurements import Measurements

FORMAT = 1


class Driver(TypedDict):
    input: str
    value: str | None
    effect: float  # in classes: the expected class, less that with a typical value here


class Grade(TypedDict):
    predicted: int | str
    probabilities: dict[str, float]
    plausible: list[int | str]
    drivers: list[Driver]
    notes: list[str]


class Idh(TypedDict):
    mutant_probability: float


@dataclass(frozen=True)
class Result:
    id: str
    status: str
    reason: str | None
    grade: Grade | None
    idh: Idh | None
    regions: dict[str, Measurements]
    other_regions: dict[str, Measurements] = field(default_factory=dict)
    tissues: list[dict[str, float]] | None = None  # one row a slice, from a cnn-svm model
    warnings: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT} | {each.name: getattr(self, each.name) for each in fields(self)}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Result:
        stored = json.loads(text)
        if stored.pop("format") > FORMAT:
            raise InputError("This result was written by a newer GliomaGrader.")
        return cls(**stored)
