"""Steps 3 and 4: the result, and getting it out."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.result import Result
from GliomaGraderLib.reporting import tables as text_tables
from GliomaGraderLib.reporting import wording
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.panel.rich_text import bullets, paragraphs, table, titled, warning
from GliomaGraderModule.scene import outputs, state, tables, volume_nodes
from GliomaGraderModule.session import Session


class ResultSection:
    def __init__(
        self, layout: Any, host: widgets.Host, session: Session, graded: Callable[[Result], None]
    ) -> None:
        self.host = host
        self.session = session
        self.box, column = widgets.section(layout, _("3. Result"), plain=True)
        self.grade = widgets.button(
            "", lambda: host.start(session.grading(state.request()), graded)
        )
        self.grade.minimumHeight = 36
        column.addWidget(self.grade)
        self.outdated = widgets.label(rich=True)
        column.addWidget(self.outdated)
        self.body = qt.QWidget()
        column.addWidget(self.body)
        body = qt.QVBoxLayout(self.body)
        body.setContentsMargins(0, 0, 0, 0)
        self.headline = widgets.label(rich=True)
        self.verdict = widgets.label(rich=True)
        self.details = widgets.label(rich=True)
        self.limits = widgets.label(rich=True)
        self._bars_form = qt.QFormLayout()
        self._shown: Result | None = None
        self.bars: dict[str, Any] = {}
        body.addWidget(self.headline)
        body.addLayout(self._bars_form)
        body.addWidget(self.verdict)
        self.views = widgets.button(
            _("Show images"),
            outputs.show_review,
            _("T1c, FLAIR, ADC and enhancement, on the tumour"),
        )
        self.table = widgets.button(
            _("Show table"), lambda: tables.show_table(state.node_for("table"))
        )
        body.addLayout(widgets.row(self.views, self.table))
        body.addWidget(self.details)
        _box, folded = widgets.section(
            body, _("Inputs, and the model's limits"), collapsed=True, plain=True
        )
        folded.addWidget(self.limits)
        self.export_box, form = widgets.section(layout, _("4. Export"))
        self.save = widgets.button(
            "", self._save, _("The report, result.json, the segmentation and the maps")
        )
        self.dicom = qt.QCheckBox(_("With DICOM SEG and SR, which name the patient"))
        form.addRow(self.save)
        form.addRow(self.dicom)

    def show(self, request: Request, *, busy: bool, outdated: bool) -> None:
        result = state.result()
        no_study = None if request.images.suffice else _("choose the study first")
        widgets.wait_for(self.grade, _("Grade"), _("working") if busy else no_study)
        stale = _("grade first") if result is None else _("grade again first") if outdated else None
        widgets.wait_for(self.save, _("Save report…"), _("working") if busy else stale)
        reference = state.node_for("t1c")
        self.dicom.visible = reference is not None and bool(
            volume_nodes.acquisition_of(reference).files
        )
        notice = _("Out of date: a series, a segment or an option has changed. Grade again.")
        widgets.show_text(self.outdated, warning(notice) if result and outdated else "")
        self.body.visible = result is not None
        self.body.enabled = not outdated
        self.table.visible = state.node_for("table") is not None
        if result is not None and result != self._shown:
            self._shown = result
            self._show_result(result)

    def _show_result(self, result: Result) -> None:
        headline = escape(wording.headline(result))
        self.headline.text = f"{escape(result.id)}<h2 style='margin: 0'>{headline}</h2>"
        self._show_bars(result.grade["probabilities"] if result.grade else {})
        notes = titled(_("Please note"), bullets(result.warnings))
        self.verdict.text = paragraphs(wording.verdict_lines(result)) + notes
        drivers = bullets(wording.driver_lines(result.grade) if result.grade else ())
        measured = table(text_tables.measurement_rows(result))
        measured += paragraphs(text_tables.measurement_notes(result))
        rests_on = titled(_("What the grade rests on"), drivers)
        self.details.text = rests_on + titled(_("Measurements"), measured)
        model = result.provenance["model"]
        caveats = titled(
            _("Model: {name}").format(name=model["name"]), bullets(model["caveats"] or ())
        )
        self.limits.text = bullets(wording.input_lines(result)) + caveats

    def _show_bars(self, probabilities: dict[str, float]) -> None:
        while self._bars_form.rowCount():
            self._bars_form.removeRow(0)
        self.bars = {}
        for label, probability in probabilities.items():
            title = widgets.label()
            title.text = wording.class_title(label)
            bar = self.bars[label] = qt.QProgressBar()
            bar.value = round(100 * probability)
            bar.format = wording.percent(probability)
            self._bars_form.addRow(title, bar)

    def _save(self) -> None:
        result = state.result()
        if result is not None and (folder := widgets.ask_folder(_("Folder for the report"))):
            # A folder of its own, so that one patient's report never replaces another's.
            out = Path(folder, f"GliomaGrader-{outputs.study_code(result)}")
            job = self.session.grading(
                state.request(), out, self.dicom.checked and not self.dicom.isHidden()
            )
            self.host.start(job, lambda _result: widgets.open_in_browser(str(out / "report.html")))
