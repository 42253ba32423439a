"""The tumour's regions, automatic or drawn."""

from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from GliomaGraderLib.core.options import Request
from GliomaGraderLib.core.vocabulary import ROLE_TAG, ROLE_TITLES, TUMOUR_ROLES, Role
from GliomaGraderModule.panel import widgets
from GliomaGraderModule.panel.editor import Editor
from GliomaGraderModule.panel.fields import Fields
from GliomaGraderModule.scene import new_segments, segments, state


class OutlinePage:
    def __init__(self, host: widgets.Host) -> None:
        self.fields = Fields(self._changed, host)
        self.widget, form = widgets.page()
        self.editor = Editor()
        self.editor_box, inner = widgets.folded(form, _("Segment Editor"))
        self.editor_box.connect("contentsCollapsed(bool)", lambda _folded: self._arm())
        self.add = widgets.choice({"": _("Add a segment…"), **_role_titles()})
        self.add.connect("activated(int)", lambda _index: self._add_chosen())
        inner.addRow(self.add)
        inner.addRow(self.editor.widget)
        form.addRow(
            _("Segmentation"),
            self.fields.node("mask", "vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"),
        )
        form.addRow(self.fields.flag("no_enhancement", _("The tumour does not enhance")))
        form.addRow(self.fields.flag("trust_roi", _("Grade even if the ROI fails its checks")))
        self.roles_box, self._roles_form = widgets.folded(form, _("What each segment is"))
        self.roles: dict[str, Any] = {}
        self._shown_segments: object = None
        self._in_view = False

    def set_in_view(self, in_view: bool) -> None:
        self._in_view = in_view
        self._arm()

    def show(self, request: Request) -> None:
        self.fields.show(request.keywords())
        node = state.segmentation()
        roles = {} if node is None else segments.roles_of(node)
        self.editor.show(node, state.reference_node(request), roles)
        self.roles_box.visible = self.editor_box.visible = node is not None
        self._show_roles(node, roles)

    def begin_drawing(self) -> None:
        """One outline is enough: its parts are found when it is graded."""
        if (node := state.segmentation()) is None:
            node = new_segments.new_segmentation("Tumour", state.reference_node(state.request()))
            state.update_inputs(mask=node, labels=None)
        if not set(segments.roles_of(node).values()) & set(TUMOUR_ROLES):
            self._add(Role.TUMOUR)
        self.editor_box.collapsed = False

    def _arm(self) -> None:
        self.editor.set_in_use(self._in_view and not self.editor_box.collapsed)

    def _add_chosen(self) -> None:
        if role := widgets.chosen(self.add):
            self._add(Role(role))
        self.add.currentIndex = 0

    def _add(self, role: Role) -> None:
        name = _("Hot spot") if role == Role.OTHER else ROLE_TITLES[role]
        key = new_segments.add_segment(state.segmentation(), name, role)
        self.show(state.request())
        self.editor.widget.setCurrentSegmentID(key)

    def _changed(self, keyword: str, value: Any) -> None:
        changes = {keyword: value, "labels": None}
        if keyword == "mask":
            changes["trust_roi"] = None  # it was given for another ROI
        state.update_inputs(**changes)

    def _show_roles(self, node: Any, roles: dict[str, Role]) -> None:
        found = {} if node is None else segments.segments_of(node)
        shown = [(node.GetID(), key, segment.GetName()) for key, segment in found.items()]
        if shown != self._shown_segments:
            self._shown_segments = shown
            self.roles = {}
            while self._roles_form.rowCount():
                self._roles_form.removeRow(0)
            for key, segment in found.items():
                name = qt.QLabel()
                name.setTextFormat(qt.Qt.PlainText)
                name.wordWrap = True
                name.text = segment.GetName()
                selector = self.roles[key] = widgets.choice(_role_titles())
                selector.connect("activated(int)", partial(_assign, segment, selector))
                self._roles_form.addRow(name, selector)
        for key, role in roles.items():
            widgets.choose(self.roles[key], role.value)


def _role_titles() -> dict[str, str]:
    return {
        Role.TUMOUR.value: _("tumour outline"),
        Role.ENHANCING.value: _("enhancing tumour"),
        Role.NON_ENHANCING.value: _("non-enhancing core or necrosis"),
        Role.OEDEMA.value: _("non-enhancing FLAIR abnormality"),
        Role.REFERENCE.value: _("normal white matter"),
        Role.OTHER.value: _("measure only, such as a hot spot"),
    }


def _assign(segment: Any, selector: Any, *_index: Any) -> None:
    segment.SetTag(ROLE_TAG, widgets.chosen(selector))
