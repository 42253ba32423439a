"""GliomaGrader for Slicer's Python console.

Slicer imports this file at every start, so the library is imported only when it is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

if TYPE_CHECKING:
    from GliomaGraderLib.core.options import Request
    from GliomaGraderLib.core.result import Result
    from GliomaGraderLib.core.sources import Cohort, PathLike
    from GliomaGraderModule.worker.messages import CohortMessage

    Node: TypeAlias = Any  # an MRML node; Slicer publishes no types
    Image: TypeAlias = Node | PathLike


class GliomaGraderLogic(ScriptedLoadableModuleLogic):
    """The panel's actions as calls. Each waits for its result, and needs no window.

    Example:
        >>> logic = GliomaGraderLogic()
        >>> result = logic.grade(**logic.load_study("study"), age=66)
    """

    def __init__(self) -> None:
        from GliomaGraderModule.session import session

        super().__init__()
        self.session = session()
        self._run = self.session.runner.run

    def load_study(self, folder: PathLike) -> dict[str, Any]:
        """Load a study's series, and its mask if it has one, into the scene.

        Args:
            folder: A DICOM export, or a folder of NIfTI, NRRD or MHA files.

        Returns:
            The new nodes, as keywords for `grade`. A series that is ambiguous is left out.

        Raises:
            InputError: No series was recognised, or none could be read.

        Example:
            >>> study = logic.load_study("study")
            >>> t1c = study["t1c"]
        """
        from GliomaGraderModule.studies import opening_folder

        return self._run(opening_folder(self.session, Path(folder)))

    def load_demo(self, *, with_mask: bool = True) -> dict[str, Any]:
        """Load the synthetic study into the scene.

        Args:
            with_mask: Load the tumour's true outlines too.

        Returns:
            Its nodes and values, as keywords for `grade`.

        Raises:
            InputError: Another job is running.

        Example:
            >>> result = logic.grade(**logic.load_demo())
        """
        from GliomaGraderModule.studies import opening_demo

        return self._run(opening_demo(with_mask=with_mask))

    def segment(
        self,
        *,
        folder: PathLike | None = None,
        t1: Image | None = None,
        t1c: Image | None = None,
        t2: Image | None = None,
        flair: Image | None = None,
        dwi: Image | Sequence[Image] | None = None,
        b_values: Sequence[float] | None = None,
        adc: Image | None = None,
        adc_unit: str | None = None,
        dynamic: Image | None = None,
        frame_times: Sequence[float] | None = None,
        no_registration: bool = False,
        trust_series: bool = False,
        mask: Image | None = None,
        labels: str | None = None,
        ignore_mask: bool = False,
        no_enhancement: bool = False,
        trust_roi: bool = False,
        interval: float | None = None,
        treated: bool = False,
        id: str | None = None,
        age: float | None = None,
        sex: str | None = None,
        model: PathLike | None = None,
    ) -> Node:
        """Outline the tumour automatically.

        Args:
            flair: All that the network needs. `t1c` shows enhancement; `t1` and `t2` help.
            mask: Ignored, with `labels`, so that a study's keywords can be passed as they are.

        The keywords are those of `GliomaGraderLib.grade`, which describes each. An image or the
        mask may also be a node, and `dwi` a list of nodes.

        Returns:
            A new segmentation node.

        Raises:
            InputError: An input is refused, or no tumour was found.

        Example:
            >>> segmentation = logic.segment(t1c=study["t1c"], flair=study["flair"])
        """
        return self._run(self.session.segmenting(_request(locals())))

    def grade(
        self,
        *,
        folder: PathLike | None = None,
        t1: Image | None = None,
        t1c: Image | None = None,
        t2: Image | None = None,
        flair: Image | None = None,
        dwi: Image | Sequence[Image] | None = None,
        b_values: Sequence[float] | None = None,
        adc: Image | None = None,
        adc_unit: str | None = None,
        dynamic: Image | None = None,
        frame_times: Sequence[float] | None = None,
        no_registration: bool = False,
        trust_series: bool = False,
        mask: Image | None = None,
        labels: str | None = None,
        ignore_mask: bool = False,
        no_enhancement: bool = False,
        trust_roi: bool = False,
        interval: float | None = None,
        treated: bool = False,
        id: str | None = None,
        age: float | None = None,
        sex: str | None = None,
        model: PathLike | None = None,
        out: PathLike | None = None,
        dicom: bool = False,
    ) -> Result:
        """Measure and grade a study. The scene gets the maps, what was found, and a table row.

        Args:
            out: A folder for `result.json`, the report, the segmentation and the maps.
            dicom: Also write DICOM SEG and SR there, which keep the patient's identifiers.

        The keywords are those of `GliomaGraderLib.grade`, which describes each. An image or the
        mask may also be a node, and `dwi` a list of nodes.

        Returns:
            The result. A study that cannot be graded is still measured, and has a `reason`.

        Raises:
            InputError: An input is refused or has left the scene, or `out` cannot be written.

        Example:
            >>> result = logic.grade(**study, age=66, out="result")
            >>> predicted = result.grade["predicted"]
        """
        request = _request(locals())
        return self._run(self.session.grading(request, None if out is None else Path(out), dicom))

    def is_outdated(self) -> bool:
        """Whether a series, a segment or an option has changed since the last `grade`.

        Returns:
            False also if nothing has been graded.

        Raises:
            InputError: Another job is running.

        Example:
            >>> if logic.is_outdated():
            ...     result = logic.grade(**study)
        """
        return self._run(self.session.checking())

    def features(
        self,
        feature_set: str = "radiomics",
        *,
        folder: PathLike | None = None,
        t1: Image | None = None,
        t1c: Image | None = None,
        t2: Image | None = None,
        flair: Image | None = None,
        dwi: Image | Sequence[Image] | None = None,
        b_values: Sequence[float] | None = None,
        adc: Image | None = None,
        adc_unit: str | None = None,
        dynamic: Image | None = None,
        frame_times: Sequence[float] | None = None,
        no_registration: bool = False,
        trust_series: bool = False,
        mask: Image | None = None,
        labels: str | None = None,
        ignore_mask: bool = False,
        no_enhancement: bool = False,
        trust_roi: bool = False,
        interval: float | None = None,
        treated: bool = False,
        id: str | None = None,
        age: float | None = None,
        sex: str | None = None,
        model: PathLike | None = None,
    ) -> Node:
        """Compute one of the feature sets of a study.

        Args:
            feature_set: "radiomics", "gg-cad", "adc-slices", "glszm" or "volumes".

        The keywords are those of `GliomaGraderLib.grade`, which describes each. An image or the
        mask may also be a node, and `dwi` a list of nodes.

        Returns:
            A new table node, with a row for each feature.

        Raises:
            InputError: An input is refused, or the set needs a series or a region that is missing.

        Example:
            >>> table = logic.features("volumes", **study)
        """
        return self._run(self.session.extracting(_request(locals()), feature_set))

    def batch(
        self,
        cohort: Cohort | None = None,
        *,
        out: PathLike,
        model: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> list[dict[str, Any]]:
        """Grade a cohort, as `GliomaGraderLib.batch` does. The rows also go to a table node.

        Args:
            cohort: A sheet or a folder of study folders. By default, Slicer's DICOM database.
            out: A folder for `results.csv`, `overview.html` and a folder for each case.
            model: A trained model's folder, or "gg-cad". By default, the bundled grade model.
            jobs: How many cases run at once. By default, one for each core, up to four.
            scheduler: The address of a Dask scheduler, to run the cases there.

        Returns:
            The rows of `results.csv`.

        Raises:
            InputError: The cohort or the model cannot be read, or `out` cannot be written.

        Example:
            >>> rows = logic.batch("cohort", out="graded", jobs=2)
        """
        from GliomaGraderLib.core.options import Workers
        from GliomaGraderModule.studies import database_cohort
        from GliomaGraderModule.worker.messages import GradeCohort

        cohort = cohort or database_cohort()
        return self._research(GradeCohort(cohort, out, model, Workers(jobs, scheduler)))

    def train(
        self,
        cohort: Cohort,
        *,
        out: PathLike,
        target: str | None = None,
        recipe: str = "gg-cad",
        validation: str = "quick",
        repeats: int = 3,
        seed: int = 0,
        cache: PathLike | None = None,
        parameters: PathLike | None = None,
        epochs: int = 4,
        slice_step_mm: float = 12.0,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> dict[str, Any]:
        """Train and validate a model. `GliomaGraderLib.train` describes every keyword.

        Args:
            cohort: A sheet, or a folder of study folders with a sheet beside them.
            out: A folder for the model, `metrics.json` and `report.html`.
            target: The column to learn.

        Returns:
            The content of `metrics.json`.

        Raises:
            InputError: The cohort is refused, or installing the recipe's packages was declined.

        Example:
            >>> metrics = logic.train("cohort", recipe="volumes", target="grade", out="my-model")
        """
        from GliomaGraderLib.core.options import TrainingOptions, Workers
        from GliomaGraderModule.worker.messages import TrainModel

        options = TrainingOptions(
            target=target,
            recipe=recipe,
            validation=validation,
            repeats=repeats,
            seed=seed,
            cache=cache,
            parameters=parameters,
            epochs=epochs,
            slice_step_mm=slice_step_mm,
        )
        return self._research(TrainModel(cohort, out, options, Workers(jobs, scheduler)))

    def evaluate(
        self,
        cohort: Cohort,
        *,
        target: str,
        out: PathLike,
        model: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> dict[str, Any]:
        """Score a finished model on a labelled cohort, as `GliomaGraderLib.evaluate` does.

        Args:
            cohort: A sheet, or a folder of study folders with a sheet beside them.
            target: The column with the truth.
            out: A folder for `metrics.json`, `predictions.csv` and `report.html`.
            model: A trained model's folder, or "gg-cad". By default, the bundled grade model.
            jobs: How many cases run at once. By default, one for each core, up to four.
            scheduler: The address of a Dask scheduler, to run the cases there.

        Returns:
            The content of `metrics.json`.

        Raises:
            InputError: The cohort or the model is refused, or `out` cannot be written.

        Example:
            >>> metrics = logic.evaluate("cohort", target="grade", out="checked")
        """
        from GliomaGraderLib.core.options import Workers
        from GliomaGraderModule.worker.messages import EvaluateModel

        return self._research(EvaluateModel(cohort, out, target, model, Workers(jobs, scheduler)))

    def cohort_features(
        self,
        cohort: Cohort,
        *,
        out: PathLike,
        normalisation: str = "z-score",
        resample_mm: float | None = 1.0,
        bin_width: float = 25.0,
        bin_count: int | None = None,
        per_slice: bool = False,
        parameters: PathLike | None = None,
        aligned: PathLike | None = None,
        cache: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> list[dict[str, Any]]:
        """A cohort's radiomics. `GliomaGraderLib.cohort_features` describes every keyword.

        Args:
            cohort: A sheet, a folder of study folders, or a batch's folder.
            out: A CSV file, with one row for each patient. The settings go beside it.

        Returns:
            Its rows.

        Raises:
            InputError: The cohort or a setting is refused, or `out` cannot be written.

        Example:
            >>> rows = logic.cohort_features("cohort", out="radiomics.csv")
        """
        from GliomaGraderLib.core.options import Workers
        from GliomaGraderModule.worker.messages import MeasureCohort

        settings = {
            "normalisation": normalisation,
            "resample_mm": resample_mm,
            "bin_width": bin_width,
            "bin_count": bin_count,
            "per_slice": per_slice,
            "parameters": parameters,
            "aligned": aligned,
            "cache": cache,
        }
        return self._research(MeasureCohort(cohort, out, settings, Workers(jobs, scheduler)))

    def _research(self, message: CohortMessage) -> Any:
        def report(fraction: float, activity: str) -> None:
            print(f"{fraction:4.0%} {activity}")  # noqa: T201

        return self._run(self.session.researching(message), report)


def _request(arguments: dict[str, Any]) -> Request:
    from GliomaGraderLib.core.options import Request

    return Request.from_arguments(arguments)
