"""Features, cohorts and training."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GliomaGraderLib.core.options import Request, TrainingOptions
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.core.vocabulary import FEATURE_SETS, RECIPES
from GliomaGraderModule import studies
from GliomaGraderModule.panel import rich_text, widgets
from GliomaGraderModule.scene import state, tables
from GliomaGraderModule.session import Session
from GliomaGraderModule.worker.messages import (
    CohortMessage,
    EvaluateModel,
    GradeCohort,
    MeasureCohort,
    TrainModel,
)


class ResearchPage:
    def __init__(
        self, host: widgets.Host, session: Session, review: Callable[[Path], None]
    ) -> None:
        self.host = host
        self.session = session
        self._review = review
        self.widget, form = widgets.page()
        self.feature_set = widgets.choice({name: name for name in FEATURE_SETS})
        self.extract = widgets.button(_("To a table"), self._extract)
        form.addRow(_("This study"), widgets.row(self.feature_set, self.extract))

        self.cohort = qt.QLineEdit()
        self.cohort.placeholderText = _("a sheet, or a folder of studies")
        self.cohort.connect("textChanged(QString)", lambda _text: self._show_buttons())
        form.addRow(_("Cohort"), self.cohort)
        sheet = widgets.button(_("Sheet…"), self._ask_sheet)
        folder = widgets.button(_("Folder…"), self._ask_folder)
        form.addRow("", widgets.row(sheet, folder))
        self.batch = widgets.button(
            _("Grade cohort…"), lambda: self._grade_cohort(self.cohort.text)
        )
        self.database = widgets.button(
            _("Grade DICOM database…"),
            lambda: host.attempt(lambda: self._grade_cohort(studies.database_cohort())),
        )
        form.addRow(widgets.row(self.batch, self.database))
        self.review = widgets.button(_("Review a batch…"), self._ask_batch)
        self.radiomics = widgets.button(_("Cohort's radiomics…"), self._radiomics)
        form.addRow(widgets.row(self.review, self.radiomics))

        self.target = qt.QLineEdit("grade")
        self.target.toolTip = _("The sheet's column with the truth")
        form.addRow(_("Truth"), self.target)
        self.recipe = widgets.choice({name: name for name in RECIPES})
        form.addRow(_("Recipe"), self.recipe)
        self.train = widgets.button(_("Train…"), self._train)
        self.evaluate = widgets.button(_("Evaluate…"), self._evaluate)
        form.addRow(widgets.row(self.train, self.evaluate))
        self.notes = widgets.label(rich=True)
        form.addRow(self.notes)
        self._has_study = False
        self._busy = False

    def show(self, request: Request, *, busy: bool) -> None:
        self._has_study = request.images.suffice
        self._busy = busy
        self._show_buttons()

    def _show_buttons(self) -> None:
        working = _("Working") if self._busy else None
        no_study = None if self._has_study else _("Choose the study first")
        no_cohort = None if self.cohort.text.strip() else _("Choose the cohort first")
        widgets.wait_for(self.extract, working or no_study, _("Its features, in a table node"))
        widgets.wait_for(self.database, working)
        widgets.wait_for(self.review, working, _("Step through its outlines, most doubtful first"))
        for widget in (self.batch, self.radiomics, self.train, self.evaluate):
            widgets.wait_for(widget, working or no_cohort)

    def _extract(self) -> None:
        name = widgets.chosen(self.feature_set)
        self.host.start(
            lambda: self.session.extracting(self.host.request(), name), tables.show_table
        )

    def _ask_sheet(self) -> None:
        path = qt.QFileDialog.getOpenFileName(
            slicer.util.mainWindow(), _("Cohort sheet"), "", "*.csv *.tsv *.xlsx"
        )
        self.cohort.text = path or self.cohort.text

    def _ask_folder(self) -> None:
        self.cohort.text = widgets.ask_folder(_("Folder of studies")) or self.cohort.text

    def _ask_batch(self) -> None:
        if folder := widgets.ask_folder(_("Folder of the batch's results")):
            self._review(Path(folder))

    def _grade_cohort(self, cohort: Cohort) -> None:
        if out := _ask_out():
            message = GradeCohort(cohort, out, state.request().options.model)
            self._run(
                message,
                Path(out, "overview.html"),
                lambda: tables.show_table(state.node_for("cohort")),
            )

    def _radiomics(self) -> None:
        if out := _ask_out():
            self._run(MeasureCohort(self.cohort.text, Path(out, "radiomics.csv")), None)

    def _train(self) -> None:
        if out := _ask_out():
            options = TrainingOptions(target=self.target.text, recipe=widgets.chosen(self.recipe))
            self._run(TrainModel(self.cohort.text, out, options), Path(out, "report.html"))

    def _evaluate(self) -> None:
        if out := _ask_out():
            model = state.request().options.model
            message = EvaluateModel(self.cohort.text, out, self.target.text, model)
            self._run(message, Path(out, "report.html"))

    def _run(
        self, message: CohortMessage, page: Path | None, then: Callable[[], None] | None = None
    ) -> None:
        notes: list[str] = []

        def note(text: str) -> None:
            notes.append(text)
            self.notes.text = rich_text.bullets(notes)

        def finished(_outcome: Any) -> None:
            if then:
                then()
            if page:
                widgets.open_in_browser(str(page))
            self.host.tell(_("Written to {out}.").format(out=message.out))

        self.notes.text = ""
        self.host.start(lambda: self.session.researching(message, note), finished)


def _ask_out() -> str:
    return widgets.ask_folder(_("Folder for the results"))
