"""What Slicer asks of its worker, and the replies. In a request, nodes have become files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from GliomaGraderLib.core.geometry import Array, Grid
from GliomaGraderLib.core.options import Request, TrainingOptions, Workers
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.io.series_names import Proposal
from GliomaGraderModule.worker.frames import Frames


@dataclass(frozen=True)
class ReadFolder:
    """Answered with `FolderContent`."""

    folder: Path


@dataclass(frozen=True)
class SegmentStudy:
    """Answered with `Parts`."""

    request: Request


@dataclass(frozen=True)
class GradeStudy:
    """Answered with `Graded`."""

    request: Request
    maps_in_scene: list[str]  # these need not be sent again
    out: Path | None
    dicom: bool


@dataclass(frozen=True)
class ExtractFeatures:
    """Answered with each feature's values, by its name."""

    request: Request
    feature_set: str


@dataclass(frozen=True)
class GradeCohort:
    """Answered with the rows of `batch`."""

    cohort: Cohort
    out: PathLike
    model: PathLike | None = None
    workers: Workers = field(default_factory=Workers)


@dataclass(frozen=True)
class TrainModel:
    """Answered with the metrics of `train`."""

    cohort: Cohort
    out: PathLike
    options: TrainingOptions
    workers: Workers = field(default_factory=Workers)


@dataclass(frozen=True)
class EvaluateModel:
    """Answered with the metrics of `evaluate`."""

    cohort: Cohort
    out: PathLike
    target: str
    model: PathLike | None = None
    workers: Workers = field(default_factory=Workers)


CohortMessage: TypeAlias = GradeCohort | TrainModel | EvaluateModel
Message: TypeAlias = ReadFolder | SegmentStudy | GradeStudy | ExtractFeatures | CohortMessage


@dataclass(frozen=True)
class FolderContent:
    proposal: Proposal[Any]  # each source is a `FramesFile`, or the mask's `Drawing`
    problems: list[str]  # why each series that could not be read is missing


@dataclass(frozen=True)
class Parts:
    """Segments for the scene."""

    grid: Grid
    masks: dict[Role, Array]
    tags: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Graded:
    result: Result
    maps: dict[str, Frames]
    parts: Parts | None  # an automatic or corrected segmentation, or what was added to a drawn one
    centre_mm: tuple[float, ...] | None
