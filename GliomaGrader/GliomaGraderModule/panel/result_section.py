"""Steps 3 and 4: the result, and getting it out."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.reporting import wording
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.scene import outputs, state, tables, volume_nodes
from GliomaGraderModule.session import Session

_LIST = 'style="margin-top: 0; margin-left: 14px; -qt-list-indent: 0"'


class ResultSection:
    def __init__(
        self, layout: Any, host: widgets.Host, session: Session, graded: Callable[[Result], None]
    ) -> None:
        self.host, self.session = host, session
        self.box, column = widgets.section(layout, _("3. Result"), plain=True)
        self.grade = widgets.button("", lambda: host.start(session.grading(state.inputs()), graded))
        self.grade.minimumHeight = 36
        column.addWidget(self.grade)
        self.outdated = widgets.label(rich=True)
        column.addWidget(self.outdated)
        self.body = qt.QWidget()
        column.addWidget(self.body)
        body = qt.QVBoxLayout(self.body)
        body.setContentsMargins(0, 0, 0, 0)
        self.headline, self.verdict, self.details, self.limits = (
            widgets.label(rich=True) for _n in range(4)
        )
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
        widgets.section(body, _("Inputs, and the model's limits"), collapsed=True, plain=True)[
            1
        ].addWidget(self.limits)
        self.export_box, form = widgets.section(layout, _("4. Export"))
        self.save = widgets.button(
            "", self._save, _("The report, result.json, the segmentation and the maps")
        )
        self.dicom = qt.QCheckBox(_("With DICOM SEG and SR, which name the patient"))
        form.addRow(self.save)
        form.addRow(self.dicom)

    def show(self, keywords: dict[str, Any], *, busy: bool, outdated: bool) -> None:
        result = state.result()
        gradable = keywords.keys() & {"t1c", "flair", "adc", "dwi"}
        widgets.wait_for(
            self.grade,
            _("Grade"),
            _("working") if busy else None if gradable else _("choose the study first"),
        )
        stale = _("grade first") if result is None else _("grade again first") if outdated else None
        widgets.wait_for(self.save, _("Save report…"), _("working") if busy else stale)
        reference = state.node_for("t1c")
        self.dicom.visible = reference is not None and bool(
            volume_nodes.acquisition_of(reference).files
        )
        notice = _("Out of date: a series, a segment or an option has changed. Grade again.")
        widgets.show_text(
            self.outdated, f"<b>⚠ {escape(notice)}</b>" if result and outdated else ""
        )
        self.body.visible, self.body.enabled = result is not None, not outdated
        self.table.visible = state.node_for("table") is not None
        if result is not None and result != self._shown:
            self._shown = result
            self._show_result(result)

    def _show_result(self, result: Result) -> None:
        self.headline.text = (
            f"{escape(result.id)}<h2 style='margin: 0'>{escape(wording.headline(result))}</h2>"
        )
        while self._bars_form.rowCount():
            self._bars_form.removeRow(0)
        self.bars = {}
        for label, probability in (result.grade["probabilities"] if result.grade else {}).items():
            title, self.bars[label] = widgets.label(), qt.QProgressBar()
            title.text = wording.class_title(label)
            self.bars[label].value = round(100 * probability)
            self.bars[label].format = wording.percent(probability)
            self._bars_form.addRow(title, self.bars[label])
        tight = 'style="margin: 2px 0"'
        self.verdict.text = wording.html_paragraphs(wording.verdict_lines(result), tight) + _titled(
            _("Please note"), wording.html_list(result.warnings, _LIST)
        )
        drivers = (
            wording.html_list(wording.driver_lines(result.grade), _LIST) if result.grade else ""
        )
        measured = wording.html_table(
            wording.measurement_rows(result), 'width="100%" cellspacing="0" cellpadding="2"'
        )
        self.details.text = _titled(_("What the grade rests on"), drivers) + _titled(
            _("Measurements"),
            measured + wording.html_paragraphs(wording.measurement_notes(result), tight),
        )
        model = result.provenance["model"]
        self.limits.text = wording.html_list(wording.input_lines(result), _LIST) + _titled(
            _("Model: {name}").format(name=model["name"]),
            wording.html_list(model["caveats"] or (), _LIST),
        )

    def _save(self) -> None:
        result = state.result()
        if result is not None and (folder := widgets.ask_folder(_("Folder for the report"))):
            # A folder of its own, so that one patient's report never replaces another's.
            out = Path(folder, f"GliomaGrader-{outputs.study_code(result)}")
            job = self.session.grading(
                state.inputs(), out, self.dicom.checked and not self.dicom.isHidden()
            )
            self.host.start(job, lambda _result: widgets.open_in_browser(str(out / "report.html")))


def _titled(title: str, html: str) -> str:
    return f'<p style="margin: 8px 0 2px 0"><b>{escape(title)}</b></p>{html}' if html else ""
