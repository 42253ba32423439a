"""What a user does and sees in desktop Slicer. It runs inside the application.

Clicks, strokes and keys are sent as Qt events, to widgets that must be in view.
"""

import time

import numpy as np
import qt
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

LAPTOP = (1366, 728)  # 768, less a task bar
PANEL_WIDTH = 420
VIEWS = ("Red", "Green", "Yellow", "Slice4")


class User:
    def __init__(self, size=LAPTOP):
        self.window = slicer.util.mainWindow()
        self.window.showNormal()
        self.window.setGeometry(0, 0, *size)
        slicer.util.selectModule("GliomaGrader")
        self.panel = slicer.util.getModuleWidget("GliomaGrader").panel
        self.dock = slicer.util.findChild(self.window, "PanelDockWidget")
        self.opened = []
        self.longest_block_s = 0.0
        self.job_times_s = []
        self.last_job_ended_s = 0.0
        self._job, self._job_began_s = None, 0.0
        self.wait()
        self.window.resizeDocks([self.dock], [PANEL_WIDTH], qt.Qt.Horizontal)
        self.window.activateWindow()
        self.wait()

    def wait(self, timeout_s=900):
        """Until the panel has been at rest for a moment."""
        deadline = time.monotonic() + timeout_s
        rested = 0
        while rested < 5:
            before = time.perf_counter()
            slicer.app.processEvents()
            self.longest_block_s = max(self.longest_block_s, time.perf_counter() - before)
            busy = self.panel.session.runner.busy or self.panel.watcher.is_looking
            self._time_jobs(before)
            rested = 0 if busy else rested + 1
            assert time.monotonic() < deadline, "the panel never came to rest"
            time.sleep(0.001 if busy else 0.01)

    def sees(self, widget):
        """Whether all of it is on the screen, without scrolling."""
        return widget.visible and widget.visibleRegion().boundingRect() == widget.rect

    def click(self, widget, *, folder=None, wait=True):
        """`folder` is the answer to the dialog that the click opens."""
        from GliomaGraderModule.panel import widgets

        self._scroll_to(widget)
        assert widget.enabled, widget.toolTip
        assert self.sees(widget), "it is out of view"
        widgets.ask_folder = lambda _title: str(folder)
        widgets.open_in_browser = self.opened.append
        point = qt.QPoint(10, widget.height // 2)
        widget.setFocus()
        self._mouse(widget, qt.QEvent.MouseButtonPress, point)
        self._mouse(widget, qt.QEvent.MouseButtonRelease, point)
        if wait:
            self.wait()

    def turn_to(self, page):
        self.panel.pages.setCurrentWidget(page.widget)
        self.wait()

    def type(self, field, text):
        self.click(field)
        for letter in text:
            for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
                qt.QApplication.sendEvent(field, qt.QKeyEvent(kind, 0, qt.Qt.NoModifier, letter))

    def choose(self, selector, title):
        assert selector.enabled
        assert (index := selector.findText(title)) >= 0, title
        selector.currentIndex = index
        selector.activated(index)
        self.wait()

    def shortcuts(self):
        found = slicer.util.findChildren(self.window, className="QShortcut")
        return {each.key.toString() for each in found if each.enabled}

    def paint(self, view, points_ras, *, diameter_mm, effect="Paint"):
        """A stroke of a spherical brush through the points, which lie in one slice."""
        editor = self.panel.outline.editor.widget
        editor.setActiveEffectByName(effect)
        for name, value in (
            ("BrushSphere", 1),
            ("BrushDiameterIsRelative", 0),
            ("BrushAbsoluteDiameter", diameter_mm),
        ):
            editor.activeEffect().setCommonParameter(name, value)
        self.stroke(view, points_ras)

    def stroke(self, view, points_ras):
        widget = slicer.app.layoutManager().sliceWidget(view)
        node, canvas = widget.mrmlSliceNode(), widget.sliceView().VTKWidget()
        node.JumpSliceByOffsetting(*points_ras[0])
        self.wait()
        to_pixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()))
        scale = canvas.devicePixelRatio()
        pixels = [(to_pixels @ [*point, 1])[:2] / scale for point in points_ras]
        points = [qt.QPoint(round(x), round(canvas.height - 1 - y)) for x, y in pixels]
        self._mouse(canvas, qt.QEvent.MouseMove, points[0], qt.Qt.NoButton)
        self._mouse(canvas, qt.QEvent.MouseButtonPress, points[0])
        for point in points:
            self._mouse(canvas, qt.QEvent.MouseMove, point)
        self._mouse(canvas, qt.QEvent.MouseButtonRelease, points[-1])
        self.wait()

    def shown(self):
        """The names of the volumes in the slice views that are visible."""
        return [logic.GetBackgroundLayer().GetVolumeNode().GetName() for logic in self._logics()]

    def views(self):
        widgets = map(slicer.app.layoutManager().sliceWidget, VIEWS)
        return [widget for widget in widgets if widget is not None and widget.visible]

    def pixels(self, widget):
        """What the view really shows, as rows of RGB."""
        view = widget.sliceView()
        view.forceRender()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(view.renderWindow())
        grab.Update()
        width, height, _ = grab.GetOutput().GetDimensions()
        values = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return values.reshape(height, width, -1)[::-1, :, :3].astype(int)

    def screenshot(self, path):
        slicer.util.forceRenderAllViews()
        self.wait()
        assert self.window.grab().save(str(path))

    def _time_jobs(self, before_s):
        job = self.panel.session.runner._running
        if self._job is not None and job is not self._job:
            self.last_job_ended_s = time.perf_counter()
            self.job_times_s.append(self.last_job_ended_s - self._job_began_s)
        if job is not self._job:
            self._job, self._job_began_s = job, before_s

    def _scroll_to(self, widget):
        page = self.panel.pages.currentWidget()
        if page.inherits("QScrollArea") and page.isAncestorOf(widget):
            page.ensureWidgetVisible(widget)

    def _logics(self):
        return [widget.sliceLogic() for widget in self.views()]

    def _mouse(self, widget, kind, point, button=qt.Qt.LeftButton):
        changed = qt.Qt.NoButton if kind == qt.QEvent.MouseMove else button
        held = qt.Qt.NoButton if kind == qt.QEvent.MouseButtonRelease else button
        event = qt.QMouseEvent(kind, qt.QPointF(point), changed, held, qt.Qt.NoModifier)
        qt.QApplication.sendEvent(widget, event)
