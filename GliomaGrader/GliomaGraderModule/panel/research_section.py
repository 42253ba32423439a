"""Features, cohorts and training, folded away below the clinical steps."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GliomaGraderLib.core.vocabulary import FEATURE_SETS, RECIPES
from GliomaGraderModule import studies
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.scene import state, tables
from GliomaGraderModule.session import Session


class ResearchSection:
    def __init__(self, layout: Any, host: widgets.Host, session: Session) -> None:
        self.host, self.session = host, session
        self.box, form = widgets.section(layout, _("Research"), collapsed=True)
        self.feature_set = widgets.choice({name: name for name in FEATURE_SETS})
        self.extract = widgets.button("", self._extract)
        form.addRow(_("This study's features"), widgets.row(self.feature_set, self.extract))
        self.cohort = qt.QLineEdit()
        self.cohort.placeholderText = _("a sheet, or a folder of studies")
        self.cohort.connect("textChanged(QString)", lambda _text: self.show(*self._shown))
        sheet, folder = (
            widgets.button(_("Sheet…"), self._ask_sheet),
            widgets.button(_("Folder…"), self._ask_folder),
        )
        form.addRow(_("Cohort"), widgets.row(self.cohort, sheet, folder))
        self.batch = widgets.button("", lambda: self._research("batch", self.cohort.text))
        self.database = widgets.button(
            "", lambda: host.attempt(lambda: self._research("batch", studies.database_cohort()))
        )
        form.addRow(widgets.row(self.batch, self.database))
        self.target = qt.QLineEdit("grade")
        form.addRow(_("Column with the truth"), self.target)
        self.recipe = widgets.choice({name: name for name in RECIPES})
        form.addRow(_("Recipe"), self.recipe)
        self.train = widgets.button("", lambda: self._research("train", self.cohort.text))
        self.evaluate = widgets.button("", lambda: self._research("evaluate", self.cohort.text))
        form.addRow(widgets.row(self.train, self.evaluate))
        self._shown: tuple[dict[str, Any], bool] = ({}, False)

    def show(self, keywords: dict[str, Any], busy: bool) -> None:
        self._shown = (keywords, busy)
        working = _("working") if busy else None
        no_study = None if keywords.keys() & {"t1c", "flair", "adc", "dwi"} else _("needs a study")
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
            self.session.extracting(state.inputs(), widgets.chosen(self.feature_set)),
            tables.show_table,
        )

    def _ask_sheet(self) -> None:
        path = qt.QFileDialog.getOpenFileName(
            slicer.util.mainWindow(), _("Cohort sheet"), "", "*.csv *.tsv *.xlsx"
        )
        self.cohort.text = path or self.cohort.text

    def _ask_folder(self) -> None:
        self.cohort.text = widgets.ask_folder(_("Folder of studies")) or self.cohort.text

    def _research(self, function: str, cohort: Any) -> None:
        if not (out := widgets.ask_folder(_("Folder for the results"))):
            return
        keywords = {"cohort": cohort, "out": out}
        if function != "batch":
            keywords["target"] = self.target.text
        if function == "train":
            keywords["recipe"] = widgets.chosen(self.recipe)
        else:
            keywords["model"] = state.inputs().get("model")

        def finished(_outcome: Any) -> None:
            if function == "batch":
                tables.show_table(state.node_for("cohort"))
            widgets.open_in_browser(
                str(Path(out, "overview.html" if function == "batch" else "report.html"))
            )

        self.host.start(self.session.researching(function, keywords), finished)
