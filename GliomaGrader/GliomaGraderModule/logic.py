"""GliomaGrader for Slicer's Python console. Each call waits for its result, and needs no window."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

if TYPE_CHECKING:
    from GliomaGraderLib.cohort.entries import Cohort
    from GliomaGraderLib.core.result import Result
    from GliomaGraderLib.core.sources import PathLike


class GliomaGraderLogic(ScriptedLoadableModuleLogic):
    """Keywords are those of `GliomaGraderLib.grade`, with nodes for images and the mask."""

    def __init__(self) -> None:
        # Imported here, because Slicer imports this file at every start.
        from GliomaGraderModule import studies
        from GliomaGraderModule.session import session

        super().__init__()
        self.session, self._studies = session(), studies
        self._run = self.session.runner.run

    def load_study(self, folder: PathLike) -> dict[str, Any]:
        """Load a folder's series into the scene, and return them as keywords for `grade`."""
        return self._run(self._studies.opening_folder(Path(folder)))

    def load_demo(self) -> dict[str, Any]:
        return self._run(self._studies.opening_demo())

    def segment(self, **keywords: Any) -> Any:
        """A new segmentation node."""
        return self._run(self.session.segmenting(keywords))

    def grade(self, *, out: PathLike | None = None, dicom: bool = False, **keywords: Any) -> Result:
        """Also adds the maps, any segments that were found, and a row in the results table."""
        return self._run(self.session.grading(keywords, None if out is None else Path(out), dicom))

    def is_outdated(self) -> bool:
        """Whether a series, a segment or an option has changed since the last `grade`."""
        return self._run(self.session.checking())

    def features(self, feature_set: str = "radiomics", **keywords: Any) -> Any:
        """A new table node."""
        return self._run(self.session.extracting(keywords, feature_set))

    def batch(self, cohort: Cohort | None = None, **keywords: Any) -> list[dict[str, Any]]:
        """Without a cohort, every study in Slicer's DICOM database."""
        return self._research("batch", cohort or self._studies.database_cohort(), keywords)

    def train(self, cohort: Cohort, **keywords: Any) -> dict[str, Any]:
        return self._research("train", cohort, keywords)

    def evaluate(self, cohort: Cohort, **keywords: Any) -> dict[str, Any]:
        return self._research("evaluate", cohort, keywords)

    def _research(self, function: str, cohort: Cohort, keywords: dict[str, Any]) -> Any:
        def report(fraction: float, activity: str) -> None:
            print(f"{fraction:4.0%} {activity}")  # noqa: T201

        return self._run(self.session.researching(function, {"cohort": cohort, **keywords}), report)
