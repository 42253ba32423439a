"""The series, the patient, and the advanced options."""

from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.vocabulary import ADC_UNITS
from GliomaGraderModule import studies
from GliomaGraderModule.panel import rich_text, widgets
from GliomaGraderModule.panel.fields import Fields, one_number, several_numbers
from GliomaGraderModule.scene import own_nodes, state, volume_nodes
from GliomaGraderModule.session import Session

_SCALAR = "vtkMRMLScalarVolumeNode"
_FRAMED = (
    _SCALAR,
    "vtkMRMLSequenceNode",
    "vtkMRMLDiffusionWeightedVolumeNode",
    "vtkMRMLMultiVolumeNode",
)


class StudyPage:
    def __init__(self, host: widgets.Host, session: Session) -> None:
        self.host = host
        self.session = session
        self.fields = fields = Fields(self._changed, host)
        self.widget, form = widgets.page()
        self.open = widgets.button(_("Open study folder…"), self._open, _("DICOM, NIfTI or NRRD"))
        self.propose = widgets.button(
            _("Use loaded volumes"),
            lambda: host.attempt(self._use_loaded),
            _("Choose the series by their names"),
        )
        form.addRow(widgets.row(self.open, self.propose))
        form.addRow(_("Age, years"), fields.text("age", "", one_number(_("The age"))))
        form.addRow(_("Case label"), fields.text("id", _("a neutral code")))
        for keyword, title in (
            ("t1c", _("T1 with contrast")),
            ("flair", _("FLAIR")),
            ("t1", _("T1")),
            ("t2", _("T2 (optional)")),
        ):
            form.addRow(title, fields.node(keyword, _SCALAR))
        form.addRow(_("DWI"), fields.node("dwi", *_FRAMED))
        form.addRow(_("or ADC map"), fields.node("adc", _SCALAR))
        form.addRow(fields.flag("treated", _("The tumour has been treated")))
        fields.widgets["treated"].toolTip = _("By surgery, radiotherapy or chemotherapy")
        self.proposal = widgets.label(rich=True)
        form.addRow(self.proposal)

        self.advanced, form = widgets.folded(form, _("Advanced"))
        form.addRow(
            _("T1 to T1c, s"),
            fields.text("interval", _("for the slope"), one_number(_("The interval"))),
        )
        form.addRow(_("Second DWI"), fields.node("second_dwi", _SCALAR))
        form.addRow(
            _("b-values"),
            fields.text(
                "b_values", _("as stored, or such as 0 1000"), several_numbers(_("The b-values"))
            ),
        )
        units = {unit: unit if "/" in unit else f"{unit} mm²/s" for unit in ADC_UNITS}
        form.addRow(_("ADC unit"), fields.choice("adc_unit", {"": _("infer"), **units}))
        form.addRow(_("Dynamic contrast"), fields.node("dynamic", *_FRAMED))
        form.addRow(
            _("Frame times, s"),
            fields.text(
                "frame_times", _("as stored, or the step"), several_numbers(_("The frame times"))
            ),
        )
        form.addRow(
            _("Sex"), fields.choice("sex", {"": _("not given"), "F": _("female"), "M": _("male")})
        )
        models = fields.choice(
            "model", {"": _("Default: grades 2 to 4"), "gg-cad": _("GG-CAD: low or high grade")}
        )
        self.browse_model = widgets.button(
            _("Other…"), self._browse_model, _("A trained model's folder")
        )
        form.addRow(_("Model"), widgets.row(models, self.browse_model))
        form.addRow(fields.flag("no_registration", _("Do not align the series")))
        form.addRow(fields.flag("trust_series", _("Grade even if the series fail their checks")))

    def show(self, request: Request) -> None:
        first, second = [*state.nodes("dwi"), None, None][:2]
        self.fields.show(request.keywords() | {"dwi": first, "second_dwi": second})
        widgets.show_text(self.proposal, rich_text.paragraphs(state.stored("proposal") or ()))
        stated_years = (state.stored("views") or {}).get("stated_age_years")
        t1c = state.node_for("t1c")
        if stated_years:
            hint = _("{age}, from DICOM").format(age=f"{stated_years:.3g}")
        else:
            unread = t1c and volume_nodes.acquisition_of(t1c).files and not state.stored("views")
            hint = _("as DICOM states it") if unread else _("not given")
        self.fields.widgets["age"].placeholderText = hint

    def _changed(self, keyword: str, value: Any) -> None:
        changes = {keyword: value}
        if keyword in ("dwi", "second_dwi"):
            pair = (self.fields.widgets[name].currentNode() for name in ("dwi", "second_dwi"))
            changes = {"dwi": list(filter(None, pair)) or None}
            changes["adc" if value else "b_values"] = None
        elif keyword == "adc" and value:
            changes |= {"dwi": None, "b_values": None, "adc_unit": None}
        elif keyword == "t1c" and value:
            changes = studies.with_t1c(value)
        if keyword in state.NODE_INPUTS:
            state.store("proposal", None)
        state.update_inputs(**changes)
        own_nodes.relabel()

    def _open(self) -> None:
        if folder := widgets.ask_folder(_("Study folder")):
            self.host.start(
                lambda: studies.opening_folder(self.session, Path(folder)),
                lambda _keywords: self._opened(),
            )

    def _use_loaded(self) -> None:
        studies.propose_from_scene()
        self._opened()

    def _opened(self) -> None:
        """Aligning would be in vain while a series is still to be chosen."""
        if questions := [
            line for line in state.stored("proposal") if line.startswith(studies.CHOOSE)
        ]:
            self.host.tell(" ".join(questions))
        else:
            self.host.show_images()

    def _browse_model(self) -> None:
        if folder := widgets.ask_folder(_("Model folder")):
            state.update_inputs(model=folder)
