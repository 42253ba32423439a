"""The result, and getting it out."""

import re
from html import escape
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.reporting import comparison, wording
from GliomaGraderLib.reporting import tables as text_tables
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.panel.rich_text import bullets, paragraphs, table, titled, warning
from GliomaGraderModule.scene import outputs, review_views, state, tables, volume_nodes
from GliomaGraderModule.session import Session

_LONGEST_FOLDER_LABEL = 60


class ResultPage:
    def __init__(self, host: widgets.Host, session: Session) -> None:
        self.host = host
        self.session = session
        self.widget = qt.QWidget()
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(4, 4, 4, 4)
        column.setSpacing(4)
        self.notice = widgets.label(rich=True)
        self.headline = widgets.label(rich=True)
        self._bars_row = qt.QHBoxLayout()
        self.bars: dict[str, Any] = {}
        self.text = qt.QTextBrowser()
        self.text.openLinks = False
        self.text.minimumHeight = 60
        widgets.take_spare_height(self.text)
        self.text.connect("anchorClicked(QUrl)", lambda url: self._go_to(url.fragment()))
        self.copy = widgets.button(_("Copy summary"), self._copy)
        self.table = widgets.button(
            _("Show table"), lambda: tables.show_table(state.node_for("table"))
        )
        self.save = widgets.button(_("Save report…"), self._save)
        self.dicom = qt.QCheckBox(_("With DICOM SEG and SR, which name the patient"))
        column.addWidget(self.notice)
        column.addWidget(self.headline)
        column.addLayout(self._bars_row)
        column.addWidget(self.text, 1)
        column.addLayout(widgets.row(self.copy, self.table, self.save))
        column.addWidget(self.dicom)
        self._shown: Result | None = None

    def show(self, *, busy: bool, outdated: bool) -> None:
        result = state.result()
        stale = _("Grade first") if result is None else _("Grade again first") if outdated else None
        saved = _("The report, result.json, the segmentation and the maps")
        widgets.wait_for(self.save, _("Working") if busy else stale, saved)
        widgets.wait_for(self.copy, stale or (None if _summary(result) else _("No summary")))
        self.table.enabled = state.node_for("table") is not None
        reference = state.reference_node(state.request())
        self.dicom.visible = bool(reference and volume_nodes.acquisition_of(reference).files)
        if result is None:
            notice = escape(_("This study has not been graded."))
        else:
            changed = _("Out of date: a series, a segment or an option has changed. Grade again.")
            notice = warning(changed) if outdated else ""
        widgets.show_text(self.notice, notice)
        if result != self._shown:
            self._shown = result
            headline = escape(wording.headline(result)) if result else ""
            self.headline.text = f"<h2 style='margin: 0'>{headline}</h2>"
            self._show_bars(result.grade["probabilities"] if result and result.grade else {})
            self.text.html = _details(result) if result else ""
        for widget in (self.headline, self.text, *self.bars.values()):
            widget.enabled = not outdated

    def _show_bars(self, probabilities: dict[str, float]) -> None:
        for bar in self.bars.values():
            self._bars_row.removeWidget(bar)
            bar.hide()
            bar.deleteLater()
        self.bars = {}
        for label, probability in probabilities.items():
            bar = self.bars[label] = qt.QProgressBar()
            bar.value = round(100 * probability)
            # A word joiner keeps a class such as "%p" from being read as a placeholder.
            title = wording.class_title(label).replace("%", "%\u2060")
            bar.format = f"{title}: {wording.percent(probability)}"
            bar.minimumWidth = 1
            self._bars_row.addWidget(bar)

    def _copy(self) -> None:
        qt.QApplication.clipboard().setText(_summary(self._shown))
        self.host.tell(_("The summary was copied."))

    def _go_to(self, number: str) -> None:
        if self._shown is not None:
            review_views.go_to(list(_places_mm(self._shown).values())[int(number)])

    def _save(self) -> None:
        result = state.result()
        if result is not None and (folder := widgets.ask_folder(_("Folder for the report"))):
            out = Path(folder, _folder_name(result))
            dicom = self.dicom.checked and not self.dicom.isHidden()
            self.host.start(
                lambda: self.session.grading(self.host.request(), out, dicom),
                lambda _result: self._saved(out),
            )

    def _saved(self, out: Path) -> None:
        self.host.tell(_("Saved in {folder}.").format(folder=out))
        widgets.open_in_browser(str(out / "report.html"))


def _summary(result: Result | None) -> str:
    return (result.findings["summary"] if result and result.findings else None) or ""


def _folder_name(result: Result) -> str:
    """With the study's code, so that two patients under one label keep their own reports."""
    label = re.sub(r"[^\w-]+", "-", result.id)[:_LONGEST_FOLDER_LABEL].strip("-")
    return f"GliomaGrader-{label}-{outputs.study_code(result)}"


def _places_mm(result: Result) -> dict[str, list[float]]:
    """Where the views can be sent, by title."""
    if not (findings := result.findings):
        return {}
    places = {
        _("enhancement in doubt"): findings["disputed_centre_mm"],
        _("ADC hot spot"): findings["adc_hot_spot"]["centre_mm"]
        if findings["adc_hot_spot"]
        else None,
    }
    for number, lesion in enumerate(findings["lesions"] or (), 1):
        places[_("lesion {number}").format(number=number)] = lesion["callipers_mm"][0][0]
    return {title: point_mm for title, point_mm in places.items() if point_mm}


def _details(result: Result) -> str:
    """What matters most comes first, since a small screen shows only the top."""
    model = result.provenance["model"]
    verdict = paragraphs([" ".join(wording.verdict_lines(result))])
    summary = paragraphs(filter(None, [_summary(result)]))
    links = ", ".join(
        f'<a href="#{number}">{escape(title)}</a>'
        for number, title in enumerate(_places_mm(result))
    )
    return "".join(
        [
            *(f"<p style='margin: 2px 0'>{warning(text)}</p>" for text in result.warnings),
            summary + verdict if result.grade else verdict + summary,
            paragraphs([" ".join(wording.basis_lines(result))]),
            f"<p style='margin: 2px 0'>{escape(_('Go to:'))} {links}</p>" if links else "",
            titled(_("Findings"), table(text_tables.finding_rows(result), header=False)),
            table(text_tables.lesion_rows(result)),
            paragraphs([*comparison.adc_lines(result), *comparison.mismatch_lines(result)]),
            titled(
                _("What the grade rests on"),
                bullets(wording.driver_lines(result.grade) if result.grade else ()),
            ),
            titled(_("Measurements"), table(text_tables.measurement_rows(result))),
            paragraphs(text_tables.measurement_notes(result)),
            titled(_("Inputs"), bullets(wording.input_lines(result))),
            titled(_("Model: {name}").format(name=model["name"]), bullets(model["caveats"] or ())),
        ]
    )
