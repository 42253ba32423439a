"""Features, cohorts and training, folded away below the clinical steps."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GliomaGraderLib.core.options import Request, TrainingOptions
from GliomaGraderLib.core.sources import Cohort
from GliomaGraderLib.core.vocabulary import FEATURE_SETS, RECIPES
from GliomaGraderModule import studies
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.scene import state, tables
from GliomaGraderModule.session import Session
from GliomaGraderModule.worker.messages import EvaluateModel, GradeCohort, TrainModel


class ResearchSection:
    def __init__(self, layout: Any, host: widgets.Host, session: Session) -> None:
        self.host = host
        self.session = session
        self.box, form = widgets.section(layout, _("Research"), collapsed=True)
        self.feature_set = widgets.choice({name: name for name in FEATURE_SETS})
        self.extract = widgets.button("", self._extract)
        form.addRow(_("This study's features"), widgets.row(self.feature_set, self.extract))
        self.cohort = qt.QLineEdit()
        self.cohort.placeholderText = _("a sheet, or a folder of studies")
        self.cohort.connect("textChanged(QString)", lambda _text: self._show_buttons())
        sheet = widgets.button(_("Sheet…"), self._ask_sheet)
        folder = widgets.button(_("Folder…"), self._ask_folder)
        form.addRow(_("Cohort"), widgets.row(self.cohort, sheet, folder))
        self.batch = widgets.button("", lambda: self._grade_cohort(self.cohort.text))
        self.database = widgets.button(
            "", lambda: host.attempt(lambda: self._grade_cohort(studies.database_cohort()))
        )
        form.addRow(widgets.row(self.batch, self.database))
        self.target = qt.QLineEdit("grade")
        form.addRow(_("Column with the truth"), self.target)
        self.recipe = widgets.choice({name: name for name in RECIPES})
        form.addRow(_("Recipe"), self.recipe)
        self.train = widgets.button("", self._train)
        self.evaluate = widgets.button("", self._evaluate)
        form.addRow(widgets.row(self.train, self.evaluate))
        self._has_study = False
        self._busy = False

    def show(self, request: Request, *, busy: bool) -> None:
        self._has_study = request.images.suffice
        self._busy = busy
        self._show_buttons()

    def _show_buttons(self) -> None:
        working = _("working") if self._busy else None
        no_study = None if self._has_study else _("needs a study")
        no_cohort = None if self.cohort.text.strip() else _("needs a cohort")
        widgets.wait_for(self.extract, _("To a table"), working or no_study)
        widgets.wait_for(self.database, _("Grade DICOM database…"), working)
        for widget, title in (
            (self.batch, _("Grade…")),
            (self.train, _("Train…")),
            (self.evaluate, _("Evaluate…")),
        ):
            widgets.wait_for(widget, title, working or no_cohort)

    def _extract(self) -> None:
        self.host.start(
            self.session.extracting(state.request(), widgets.chosen(self.feature_set)),
            tables.show_table,
        )

    def _ask_sheet(self) -> None:
        path = qt.QFileDialog.getOpenFileName(
            slicer.util.mainWindow(), _("Cohort sheet"), "", "*.csv *.tsv *.xlsx"
        )
        self.cohort.text = path or self.cohort.text

    def _ask_folder(self) -> None:
        self.cohort.text = widgets.ask_folder(_("Folder of studies")) or self.cohort.text

    def _grade_cohort(self, cohort: Cohort) -> None:
        if not (out := _ask_out()):
            return

        def finished(_rows: Any) -> None:
            tables.show_table(state.node_for("cohort"))
            widgets.open_in_browser(str(Path(out, "overview.html")))

        message = GradeCohort(cohort, out, state.request().options.model)
        self.host.start(self.session.researching(message), finished)

    def _train(self) -> None:
        if out := _ask_out():
            options = TrainingOptions(target=self.target.text, recipe=widgets.chosen(self.recipe))
            self._run_then_open_report(TrainModel(self.cohort.text, out, options))

    def _evaluate(self) -> None:
        if out := _ask_out():
            model = state.request().options.model
            self._run_then_open_report(
                EvaluateModel(self.cohort.text, out, self.target.text, model)
            )

    def _run_then_open_report(self, message: TrainModel | EvaluateModel) -> None:
        report = str(Path(message.out, "report.html"))
        self.host.start(
            self.session.researching(message), lambda _metrics: widgets.open_in_browser(report)
        )


def _ask_out() -> str:
    return widgets.ask_folder(_("Folder for the results"))
