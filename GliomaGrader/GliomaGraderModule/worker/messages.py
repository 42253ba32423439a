"""What Slicer asks of its worker, and the replies. In a request, nodes have become files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from GliomaGraderLib.core.drawing import Drawing
from GliomaGraderLib.core.geometry import Array, Grid
from GliomaGraderLib.core.options import Request, TrainingOptions, Workers
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.sources import Cohort, PathLike
from GliomaGraderLib.core.vocabulary import Role
from GliomaGraderLib.io.series_names import Candidate
from GliomaGraderModule.worker.frames import FramesFile


@dataclass(frozen=True)
class ReadStudy:
    """Answered with `StudyContent`."""

    request: Request


@dataclass(frozen=True)
class InScene:
    """The maps of this study that need not be sent again."""

    maps: tuple[str, ...] = ()
    gain: float | None = None  # of the enhancement map among them


@dataclass(frozen=True)
class AlignStudy:
    """Answered with `Views`."""

    request: Request
    in_scene: InScene


@dataclass(frozen=True)
class SegmentStudy:
    """Answered with `Parts` and `Views`."""

    request: Request
    in_scene: InScene


@dataclass(frozen=True)
class Choices:
    """How the series were picked from a folder, which a result from their nodes must say too."""

    evidence: dict[str, str] = field(default_factory=dict)  # by kind of series
    left_out: dict[str, str] = field(default_factory=dict)  # a warning, by kind of series
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GradeStudy:
    """Answered with `Graded`."""

    request: Request
    in_scene: InScene
    choices: Choices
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


@dataclass(frozen=True)
class MeasureCohort:
    """Answered with the rows of `cohort_features`."""

    cohort: Cohort
    out: PathLike
    settings: dict[str, Any] = field(default_factory=dict)
    workers: Workers = field(default_factory=Workers)


@dataclass(frozen=True)
class ReadQueue:
    """Answered with the cases of `review_queue`; or with None, if it needs the cohort."""

    out: Path
    cohort: Cohort | None


@dataclass(frozen=True)
class RegradeCase:
    """Answered with the row of `regrade`."""

    out: Path
    id: str
    cohort: Cohort | None


CohortMessage: TypeAlias = GradeCohort | MeasureCohort | TrainModel | EvaluateModel
Message: TypeAlias = (
    ReadStudy
    | ReadQueue
    | RegradeCase
    | AlignStudy
    | SegmentStudy
    | GradeStudy
    | ExtractFeatures
    | CohortMessage
)


@dataclass(frozen=True)
class StudyContent:
    series: dict[str, list[Candidate[FramesFile]]]  # by kind; several if the user must choose
    drawing: Drawing | None
    warnings: list[str]  # unlike those of `choices`, they may name files
    choices: Choices


@dataclass(frozen=True)
class Parts:
    """Segments for the scene."""

    grid: Grid
    masks: dict[Role, Array]
    tags: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Views:
    """What the scene needs to show an aligned study."""

    label: str  # the neutral code
    maps: dict[str, FramesFile]  # with an aligned copy of each series that had to be moved
    map_names: list[str]  # of those, and of those that were not sent again
    gain: float | None  # white matter on the T1c over the T1, as the enhancement map takes it
    windows: dict[str, tuple[float, float]]
    frame: Grid  # around the brain
    stated_age_years: float | None
    doubts: list[str]  # about the series


@dataclass(frozen=True)
class Graded:
    result: Result
    views: Views
    parts: Parts | None  # an automatic or corrected segmentation, or what was added to a drawn one
