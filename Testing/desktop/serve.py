"""Runs inside Slicer: each scenario that the file `asked` names. An empty name ends it."""

import json
import sys
import traceback
from pathlib import Path

import qt
import slicer

FOLDER = Path.cwd()
sys.path.append(str(Path(__file__).parents[2]))  # last, behind the installed extension


def run(name):
    from Testing.desktop import scenarios
    from Testing.desktop.user import User

    raised = []  # by a slot, which PythonQt would only print
    sys.excepthook = lambda *error: raised.extend(traceback.format_exception(*error))
    try:
        slicer.mrmlScene.Clear(0)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        getattr(scenarios, name)(User(), FOLDER / "studies")
    except Exception:
        raised.append(traceback.format_exc())
    slicer.util.mainWindow().grab().save(str(FOLDER / f"{name}.png"))
    return "".join(raised) or None


def poll():
    if dialog := qt.QApplication.activeModalWidget():
        dialog.close()  # the disclaimer of a first start
    if (asked := FOLDER / "asked").exists():
        name = asked.read_text()
        asked.unlink()
        if not name:
            slicer.util.exit(0)
            return
        (partial := FOLDER / "answered.partial").write_text(json.dumps(run(name)))
        partial.replace(FOLDER / "answered")
    qt.QTimer.singleShot(100, poll)


poll()
