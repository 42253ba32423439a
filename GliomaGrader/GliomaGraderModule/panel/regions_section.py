"""Step 2: the tumour's regions, automatic or drawn."""

from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.vocabulary import ROLE_TAG, Role
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.panel.fields import Fields
from GliomaGraderModule.scene import segments, state
from GliomaGraderModule.session import Session

_EFFECTS = [
    "Paint",
    "Draw",
    "Erase",
    "Level tracing",
    "Grow from seeds",
    "Fill between slices",
    "Threshold",
    "Scissors",
    "Islands",
    "Smoothing",
]


class RegionsSection:
    def __init__(self, layout: Any, host: widgets.Host, session: Session) -> None:
        self.fields = Fields(self._changed, host)
        self.box, form = widgets.section(layout, _("2. Regions"))
        self.segment = widgets.button("", lambda: host.start(session.segmenting(state.request())))
        self.draw = widgets.button(
            "", self._draw, _("Opens the editor, with the tumour's segments ready")
        )
        form.addRow(widgets.row(self.segment, self.draw))
        form.addRow(
            _("Segmentation"),
            self.fields.node("mask", "vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"),
        )
        form.addRow(self.fields.flag("no_enhancement", _("The tumour does not enhance")))
        form.addRow(self.fields.flag("trust_roi", _("Grade even if the ROI fails its checks")))
        self.roles_box, self._roles_form = widgets.section(
            form, _("What each segment is"), collapsed=True
        )
        self.roles: dict[str, Any] = {}
        self._shown_roles: object = None
        self.editor_box, form = widgets.section(form, _("Segment Editor"), collapsed=True)
        self.editor = slicer.qMRMLSegmentEditorWidget()
        self.editor.segmentationNodeSelectorVisible = False
        self.editor.switchToSegmentationsButtonVisible = False
        self.editor.unorderedEffectsVisible = False
        self.editor.maximumNumberOfUndoStates = 10
        self.editor.setEffectNameOrder(_EFFECTS)
        form.addRow(self.editor)

    def enter(self) -> None:
        scene = slicer.mrmlScene
        if (node := scene.GetSingletonNode("GliomaGrader", "vtkMRMLSegmentEditorNode")) is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("GliomaGrader")
            node = scene.AddNode(node)
        self.editor.setMRMLSegmentEditorNode(node)
        self.editor.setMRMLScene(scene)
        self.editor.updateWidgetFromMRML()
        self.editor.installKeyboardShortcuts()

    def exit(self) -> None:
        self.editor.setActiveEffect(None)
        self.editor.uninstallKeyboardShortcuts()
        self.editor.removeViewObservations()

    def release(self) -> None:
        self.editor.setSegmentationNode(None)
        self.editor.removeViewObservations()

    def show(self, request: Request, *, busy: bool) -> None:
        self.fields.show(request.keywords())
        lacking = request.images.flair is None
        waiting = _("working") if busy else _("needs a FLAIR") if lacking else None
        widgets.wait_for(self.segment, _("Segment"), waiting)
        widgets.wait_for(
            self.draw, _("Draw or edit"), None if self._source() else _("needs a series")
        )
        node = state.node_for("mask")
        node = node if node is not None and node.IsA("vtkMRMLSegmentationNode") else None
        if (
            self.editor.mrmlSegmentEditorNode() is not None
            and self.editor.segmentationNode() is not node
        ):
            self.editor.setSegmentationNode(node)
            if node is not None:
                self.editor.setSourceVolumeNode(self._source())
        self.roles_box.visible = self.editor_box.visible = node is not None
        self._show_roles(node)

    def _changed(self, keyword: str, value: Any) -> None:
        changes = {keyword: value, "labels": None}
        if keyword == "mask":
            changes["trust_roi"] = None  # it was given for another ROI
        state.update_inputs(**changes)

    def _source(self) -> Any:
        return state.reference_node(state.request())

    def _draw(self) -> None:
        node = state.node_for("mask")
        if node is None or not node.IsA("vtkMRMLSegmentationNode"):
            state.update_inputs(mask=segments.ready_to_draw(self._source()), labels=None)
        self.editor_box.collapsed = False

    def _show_roles(self, node: Any) -> None:
        found = {} if node is None else segments.segments_of(node)
        roles = {} if node is None else segments.roles_of(node)
        shown = [(node.GetID(), key, segment.GetName()) for key, segment in found.items()]
        if shown != self._shown_roles:
            self._shown_roles = shown
            self.roles = {}
            while self._roles_form.rowCount():
                self._roles_form.removeRow(0)
            titles = {
                Role.ENHANCING.value: _("enhancing tumour"),
                Role.NON_ENHANCING.value: _("non-enhancing core or necrosis"),
                Role.OEDEMA.value: _("oedema"),
                Role.TUMOUR.value: _("tumour outline"),
                Role.REFERENCE.value: _("normal white matter"),
                Role.OTHER.value: _("other: measure only"),
            }
            for key, segment in found.items():
                name = qt.QLabel()
                self.roles[key] = widgets.choice(titles)
                name.setTextFormat(qt.Qt.PlainText)
                name.text = segment.GetName()
                self.roles[key].connect(
                    "activated(int)", partial(self._assign, segment, self.roles[key])
                )
                self._roles_form.addRow(name, self.roles[key])
        for key, role in roles.items():
            widgets.choose(self.roles[key], role.value)

    def _assign(self, segment: Any, selector: Any, *_: Any) -> None:
        segment.SetTag(ROLE_TAG, widgets.chosen(selector))
