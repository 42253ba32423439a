"""What the desktop adds to slicer-core, as far as the module uses it."""

import atexit
import os
import shutil
import sys
import tempfile
import time
import types
import unittest
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import slicer
import slicer.util
from packaging.requirements import Requirement
from PySide6 import QtCore, QtWidgets

from Testing.host import pythonqt, stand_ins

_LOGICS = {
    "Colors": "vtkMRMLColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Transforms": "vtkSlicerTransformLogic",
}
sample_data = []


class _Application(QtCore.QObject):
    startupCompleted = QtCore.Signal()

    def __init__(self, logic):
        super().__init__()
        self._logic, self._layouts = logic, stand_ins.qMRMLLayoutManager(logic)
        self._window = QtWidgets.QMainWindow()

    def processEvents(self, flags):
        QtWidgets.QApplication.processEvents(flags)

    def testingEnabled(self):
        return False

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layouts


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """The desktop adds its developer section here."""


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        QtWidgets.QApplication.processEvents()


def _module(name, **members):
    sys.modules[name] = module = types.ModuleType(name)
    vars(module).update(members)
    if name.startswith("slicer."):
        setattr(slicer, name.partition(".")[2], module)


def _load_requirements(path):
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return [Requirement(line) for line in lines if line and not line.startswith("#")]


def _pip_check(requirement):
    try:
        return (
            bool(requirement.marker and not requirement.marker.evaluate())
            or version(requirement.name) in requirement.specifier
        )
    except PackageNotFoundError:
        return False


def _pip_ensure(requirements, **options):
    raise RuntimeError("User declined package installation")


@cache
def start():
    """Once a process; returns the Qt application."""
    qt_application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
    pythonqt.install()
    slicer.mrmlScene = scene = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(tempfile.gettempdir())
    scene.SetCacheManager(files := slicer.vtkCacheManager())
    files.SetRemoteCacheDirectory(folder := tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    scene.SetDataIOManager(transfers := slicer.vtkDataIOManager())
    transfers.SetCacheManager(files)
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    slicer.modules = types.SimpleNamespace()
    for name, kind in _LOGICS.items():
        logic = getattr(slicer, kind)()
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        application.SetModuleLogic(name, logic)
        setattr(
            slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic)
        )
    slicer.modules.colors.logic().AddDefaultColorNodes()
    application.SetColorLogic(slicer.modules.colors.logic())
    own = _Application(application)
    slicer.app = pythonqt.wrap(own)
    slicer.util.mainWindow = lambda: pythonqt.wrap(own._window)
    for name in ("qMRMLNodeComboBox", "qMRMLSegmentEditorWidget"):
        setattr(slicer, name, pythonqt.Class(getattr(stand_ins, name)))
    _module("ctk", ctkCollapsibleButton=pythonqt.Class(stand_ins.ctkCollapsibleButton))
    _module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    _module(
        "slicer.packaging",
        load_requirements=_load_requirements,
        pip_check=_pip_check,
        pip_ensure=_pip_ensure,
    )
    _module(
        "slicer.ScriptedLoadableModule",
        ScriptedLoadableModule=ScriptedLoadableModule,
        ScriptedLoadableModuleWidget=ScriptedLoadableModuleWidget,
        ScriptedLoadableModuleLogic=type("ScriptedLoadableModuleLogic", (), {}),
        ScriptedLoadableModuleTest=ScriptedLoadableModuleTest,
    )
    _module(
        "SampleData",
        SampleDataLogic=types.SimpleNamespace(registerCustomSampleDataSource=_register_sample),
    )
    return qt_application


def _register_sample(category, sampleName, uris, fileNames, thumbnailFileName, customDownloader):
    assert len(uris) == len(fileNames)
    assert Path(thumbnailFileName).is_file()
    sample_data.append(customDownloader)


def open_panel():
    import qt

    from GliomaGrader import GliomaGraderWidget

    parent = qt.QWidget()
    qt.QVBoxLayout(parent)
    widget = GliomaGraderWidget(parent)
    widget.setup()
    widget.enter()
    parent.resize(520, 900)
    parent.show()
    return widget


def settle(panel, timeout_s=300):
    """Run the event loop until no job or check is under way. Returns the longest block."""
    deadline, longest_s = time.monotonic() + timeout_s, 0.0
    while True:
        before = time.perf_counter()
        QtWidgets.QApplication.processEvents()
        longest_s = max(longest_s, time.perf_counter() - before)
        if pythonqt.slot_errors:
            raise pythonqt.slot_errors.pop()
        if not (panel.session.runner.busy or panel.watcher.is_looking):
            return longest_s
        assert time.monotonic() < deadline, "the panel never came to rest"
        time.sleep(0.002)
