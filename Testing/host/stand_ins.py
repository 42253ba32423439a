"""The qMRML and ctk widgets, which no package offers. Each has only members of the real one."""

import slicer
from PySide6 import QtWidgets
from PySide6.QtCore import Property, Qt, Signal


def _property(kind, name, default):
    def write(self, value):
        self.__dict__[f"_{name}"] = value
        self._update()

    return Property(kind, lambda self: self.__dict__.get(f"_{name}", default), write)


class ctkCollapsibleButton(QtWidgets.QWidget):
    text = _property(str, "text", "")
    collapsed = _property(bool, "collapsed", False)
    contentsCollapsed = Signal(bool)

    def __init__(self):
        super().__init__()
        self._header = QtWidgets.QPushButton(self)
        self._header.setStyleSheet("text-align: left; padding: 3px")
        self._header.clicked.connect(lambda: self.setProperty("collapsed", not self.collapsed))
        self.setContentsMargins(0, 24, 0, 0)

    def _update(self):
        self._header.setText(f"{'▸' if self.collapsed else '▾'} {self.text}")
        self.setMaximumHeight(24 if self.collapsed else 100_000)
        self.setMinimumHeight(24 if self.collapsed else 0)
        self.contentsCollapsed.emit(self.collapsed)

    def resizeEvent(self, event):
        self._header.setGeometry(0, 0, self.width(), 24)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeChanged = Signal(object)
    nodeTypes = _property("QStringList", "nodeTypes", ())
    showChildNodeTypes = _property(bool, "showChildNodeTypes", True)
    noneEnabled = _property(bool, "noneEnabled", False)
    addEnabled = _property(bool, "addEnabled", True)
    removeEnabled = _property(bool, "removeEnabled", True)
    selectNodeUponCreation = _property(bool, "selectNodeUponCreation", True)

    def __init__(self):
        super().__init__()
        self._scene, self._nodes, self._current = None, [None], None
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)

    def setMRMLScene(self, scene):
        self._scene = scene
        tags = [
            scene.AddObserver(e, lambda *_: self._update())
            for e in (scene.NodeAddedEvent, scene.NodeRemovedEvent)
        ]
        self.destroyed.connect(lambda: [scene.RemoveObserver(tag) for tag in tags])
        self._update()

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        self._update()
        self._select(node if node in self._nodes else None)

    def _select(self, node):
        self._box.setCurrentIndex(self._nodes.index(node))
        if node is not self._current:
            self._current = node
            self.currentNodeChanged.emit(node)

    def _update(self):
        if self._scene is None:
            return
        fits = (
            (lambda n, t: n.IsA(t))
            if self.showChildNodeTypes
            else (lambda n, t: n.GetClassName() == t)
        )
        nodes = [n for n in self._scene.GetNodes() if any(fits(n, t) for t in self.nodeTypes)]
        position = self._nodes.index(self._current)
        self._nodes = [None, *nodes]
        self._box.clear()
        self._box.addItems(["None", *(node.GetName() for node in nodes)])
        # Like a QComboBox, the real one moves to a neighbour when its item is removed.
        neighbour = self._nodes[min(position, len(nodes))]
        self._select(self._current if self._current in self._nodes else neighbour)


class qMRMLSegmentEditorWidget(QtWidgets.QWidget):
    segmentationNodeSelectorVisible = _property(bool, "segmentationNodeSelectorVisible", True)
    switchToSegmentationsButtonVisible = _property(bool, "switchToSegmentationsButtonVisible", True)
    unorderedEffectsVisible = _property(bool, "unorderedEffectsVisible", True)
    specifyGeometryButtonVisible = _property(bool, "specifyGeometryButtonVisible", True)
    show3DButtonVisible = _property(bool, "show3DButtonVisible", True)
    autoShowSourceVolumeNode = _property(bool, "autoShowSourceVolumeNode", True)
    currentSegmentIDChanged = Signal(str)
    maximumNumberOfUndoStates = _property(int, "maximumNumberOfUndoStates", 10)

    def __init__(self):
        super().__init__()
        self._node, self._shortcuts, self._label = None, False, QtWidgets.QLabel()
        self._label.setAlignment(Qt.AlignCenter)
        self._label.setFrameShape(QtWidgets.QFrame.StyledPanel)
        QtWidgets.QVBoxLayout(self).addWidget(self._label)

    def _update(self):
        node = self.segmentationNode()
        ids = node.GetSegmentation().GetSegmentIDs() if node else ()
        names = [node.GetSegmentation().GetSegment(key).GetName() for key in ids]
        self._label.setText("\n".join(["(Slicer's Segment Editor appears here)", *names]))

    def setMRMLSegmentEditorNode(self, node):
        self._node = node

    def mrmlSegmentEditorNode(self):
        return self._node

    def setMRMLScene(self, scene):
        assert scene is slicer.mrmlScene

    def segmentationNode(self):
        return self._node.GetSegmentationNode() if self._node else None

    def setSegmentationNode(self, node):
        if self._node:
            self._node.SetAndObserveSegmentationNode(node)
        self._update()

    def sourceVolumeNode(self):
        return self._node.GetSourceVolumeNode()

    def setSourceVolumeNode(self, node):
        assert self.segmentationNode(), "the real editor needs a segmentation first"
        self._node.SetAndObserveSourceVolumeNode(node)

    def currentSegmentID(self):
        return (self._node and self._node.GetSelectedSegmentID()) or ""

    def setCurrentSegmentID(self, key):
        self._node.SetSelectedSegmentID(key)
        self.currentSegmentIDChanged.emit(key)

    def setEffectNameOrder(self, names):
        self._effects = names

    def setActiveEffect(self, effect):
        self._effect = effect

    def updateWidgetFromMRML(self):
        self._update()

    def installKeyboardShortcuts(self):
        self._shortcuts = True

    def uninstallKeyboardShortcuts(self):
        self._shortcuts = False

    def removeViewObservations(self):
        self._observing = False


class qMRMLLayoutManager:
    """Views without windows, on Slicer's own layout and slice logic."""

    def __init__(self, application):
        self._application, self._slices = application, {}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)

    @property
    def layout(self):
        return self._logic.GetLayoutNode().GetViewArrangement()

    def layoutLogic(self):
        return self._logic

    def setLayout(self, layout):
        self._logic.GetLayoutNode().SetViewArrangement(layout)

    def sliceWidget(self, name):
        node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")
        if node is not None and name not in self._slices:
            self._slices[name] = logic = slicer.vtkMRMLSliceLogic()
            logic.SetMRMLApplicationLogic(self._application)
            logic.SetMRMLScene(slicer.mrmlScene)
            logic.SetSliceNode(node)
            logic.ResizeSliceNode(400, 400)
        return node and _only(sliceLogic=lambda: self._slices[name])


def _only(**members):
    return type("StandIn", (), {name: staticmethod(member) for name, member in members.items()})()
