"""What grading returns. Its fields are the keys of `result.json`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NotRequired, TypedDict

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.measurements import Findings, Measurements
from GliomaGraderLib.core.provenance import Provenance
from GliomaGraderLib.core.vocabulary import Conclusion, Status

FORMAT = 1


class Driver(TypedDict):
    input: str
    value: str | None
    effect: float  # in classes: the expected class, less that with a typical value here


class TrackRecord(TypedDict):
    """The unseen patients who got one conclusion."""

    patients: int
    grade_4: int
    where: str


class Grade(TypedDict):
    """Results of release 0.1.0 lack what is not required."""

    conclusion: NotRequired[Conclusion | None]  # None from a model that knows no grade 4
    predicted: int | str
    probabilities: dict[str, float]
    plausible: list[int | str]
    track_record: NotRequired[TrackRecord | None]
    drivers: list[Driver]
    notes: list[str]


class Idh(TypedDict):
    mutant_probability: float
    by_age_alone: NotRequired[float]


@dataclass(frozen=True, kw_only=True)
class Result:
    """One study's grade and measurements. What is unknown is None, never 0 or NaN.

    Attributes:
        id: The case's label.
        status: `"graded"` or `"not_graded"`.
        reason: Why there is no grade.
        grade: `conclusion`, `predicted`, `probabilities`, `plausible`, `track_record`, `drivers`
            and `notes`.
        idh: `mutant_probability`, from the default model only.
        findings: The summary, location, lesions, ADC hot spot and T2-FLAIR mismatch; None if
            there is no tumour.
        regions: The measurements of `whole`, `core`, `solid` and `enhancing`.
        other_regions: The same for each extra segment, by its name.
        tissues: One row a slice, from a `cnn-svm` model.
        warnings: Sentences to read before trusting the result.
        notes: Sentences on how the input was read, which need no action.
        provenance: Versions, content hashes, and each inferred value with its source.

    Example:
        >>> result = Result.from_json(Path("result/result.json").read_text(encoding="utf-8"))
        >>> volume_ml = result.regions["whole"]["volume_ml"]
    """

    id: str
    status: Status
    reason: str | None
    grade: Grade | None
    idh: Idh | None
    findings: Findings | None = None
    regions: dict[str, Measurements]
    other_regions: dict[str, Measurements] = field(default_factory=dict)
    tissues: list[dict[str, float]] | None = None
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    provenance: Provenance

    @property
    def disputed_centre_mm(self) -> list[float] | None:
        """Where the images disagree with the outline about enhancement, in LPS."""
        return self.findings["disputed_centre_mm"] if self.findings else None

    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return {"format": FORMAT} | {each.name: getattr(self, each.name) for each in fields(self)}

    def to_json(self) -> str:
        """The text of `result.json`."""
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Result:
        """The inverse of `to_dict`. Raises `InputError` for a format from a later release."""
        if stored["format"] > FORMAT:
            raise InputError("This result was written by a newer GliomaGrader.")
        content = {key: value for key, value in stored.items() if key != "format"}
        content["status"] = Status(stored["status"])
        if findings := stored.get(
            "findings"
        ):  # what an earlier release did not look for is unknown
            content["findings"] = dict.fromkeys(Findings.__annotations__) | findings
        return cls(**content)

    @classmethod
    def from_json(cls, text: str) -> Result:
        """The inverse of `to_json`. Raises `InputError` for a format from a later release."""
        return cls.from_dict(json.loads(text))
