"""Step 1: the series, the patient, and the advanced options."""

from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from GliomaGraderLib.core.options import LONGEST_INTERVAL_S, OLDEST_YEARS, Request
from GliomaGraderLib.core.vocabulary import ADC_UNITS
from GliomaGraderModule import studies
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.panel.fields import Fields
from GliomaGraderModule.scene import state, volume_nodes

_SCALAR = "vtkMRMLScalarVolumeNode"
_FRAMED = (
    _SCALAR,
    "vtkMRMLSequenceNode",
    "vtkMRMLDiffusionWeightedVolumeNode",
    "vtkMRMLMultiVolumeNode",
)
_OF_THE_PATIENT = ("mask", "id", "age", "sex", "interval", "treated", "no_enhancement", "trust_roi")


class StudySection:
    def __init__(self, layout: Any, host: widgets.Host) -> None:
        self.host = host
        self.fields = fields = Fields(self._changed, host)
        self.box, form = widgets.section(layout, _("1. Study"))
        self.open = widgets.button(_("Open study folder…"), self._open, _("DICOM, NIfTI or NRRD"))
        self.propose = widgets.button(
            _("Use loaded volumes"),
            lambda: host.attempt(studies.propose_from_scene),
            _("Choose the series by their names"),
        )
        form.addRow(widgets.row(self.open, self.propose))
        self.proposal = widgets.label()
        form.addRow(self.proposal)
        for keyword, title in (
            ("t1c", _("T1 with contrast")),
            ("flair", _("FLAIR")),
            ("t1", _("T1")),
            ("t2", _("T2 (optional)")),
        ):
            form.addRow(title, fields.node(keyword, _SCALAR))
        form.addRow(_("DWI"), fields.node("dwi", *_FRAMED))
        form.addRow(_("or ADC map"), fields.node("adc", _SCALAR))
        form.addRow(_("Age"), fields.number("age", OLDEST_YEARS, _(" years"), _("not given")))
        form.addRow(_("Case label"), fields.text("id", _("a neutral code")))
        form.addRow(
            fields.flag("treated", _("Already treated (surgery, radiotherapy or chemotherapy)"))
        )
        self.advanced, form = widgets.section(form, _("Advanced"), collapsed=True)
        form.addRow(
            _("T1 to T1c interval"),
            fields.number("interval", LONGEST_INTERVAL_S, _(" s"), _("not given")),
        )
        form.addRow(_("Second DWI volume"), fields.node("second_dwi", _SCALAR))
        form.addRow(
            _("b-values"),
            fields.text("b_values", _("as stored, or such as 0 1000"), numbers=_("The b-values")),
        )
        units = {unit: unit if "/" in unit else f"{unit} mm²/s" for unit in ADC_UNITS}
        form.addRow(_("Unit of the ADC map"), fields.choice("adc_unit", {"": _("infer"), **units}))
        form.addRow(_("Dynamic contrast"), fields.node("dynamic", *_FRAMED))
        form.addRow(
            _("Frame times, s"),
            fields.text("frame_times", _("as stored, or the step"), numbers=_("The frame times")),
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
        widgets.show_text(self.proposal, "\n".join(state.stored("proposal") or ()))
        tagged = (
            volume_nodes.acquisition_of(node).age_years if (node := state.node_for("t1c")) else None
        )
        self.fields.widgets["age"].specialValueText = (
            _("{age} years, from DICOM").format(age=f"{tagged:.3g}") if tagged else _("not given")
        )

    def _changed(self, keyword: str, value: Any) -> None:
        changes = {keyword: value}
        if keyword in ("dwi", "second_dwi"):
            pair = (self.fields.widgets[name].currentNode() for name in ("dwi", "second_dwi"))
            changes = {"dwi": list(filter(None, pair)) or None}
            changes["adc" if value else "b_values"] = None
        elif keyword == "adc" and value:
            changes |= {"dwi": None, "b_values": None, "adc_unit": None}
        elif keyword == "t1c" and value and state.stored("last_t1c") not in (None, value.GetID()):
            # It may be another patient, who must not inherit this one's outline or age.
            changes |= dict.fromkeys(_OF_THE_PATIENT)
        if keyword in state.NODE_INPUTS:
            state.store("proposal", None)
        state.update_inputs(**changes)

    def _open(self) -> None:
        if folder := widgets.ask_folder(_("Study folder")):
            self.host.start(studies.opening_folder(Path(folder)))

    def _browse_model(self) -> None:
        if folder := widgets.ask_folder(_("Model folder")):
            state.update_inputs(model=folder)
