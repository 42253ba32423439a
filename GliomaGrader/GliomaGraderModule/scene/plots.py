"""The current study's charts."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import slicer

from GliomaGraderLib.core.vocabulary import ADC_UNIT_TEXT
from GliomaGraderLib.reporting.charts import PALETTE, Curve
from GliomaGraderModule.scene import own_nodes, state

Plot: TypeAlias = tuple[str, Mapping[str, Curve], str, str]  # with the titles of the two axes


def replace_charts(plots: Sequence[Plot]) -> None:
    """A view that showed one of the old charts shows the first new one."""
    old = state.nodes("charts")
    views = slicer.util.getNodesByClass("vtkMRMLPlotViewNode")
    showing = [view for view in views if view.GetPlotChartNode() in old]
    for chart in old:
        _remove_chart(chart)
    new = [_new_chart(*plot) for plot in plots if plot[1]]
    state.set_nodes("charts", new)
    for view in showing if new else ():
        view.SetPlotChartNodeID(new[0].GetID())


def _new_chart(title: str, curves: Mapping[str, Curve], x_title: str, y_title: str) -> Any:
    table = own_nodes.add("vtkMRMLTableNode", f"{title} data")
    columns = [next(iter(curves.values()))[0], *(curve[1] for curve in curves.values())]
    slicer.util.updateTableFromArray(table, [np.array(c, float) for c in columns], ["x", *curves])
    chart = own_nodes.add("vtkMRMLPlotChartNode", title)
    chart.SetTitle(title)
    chart.SetXAxisTitle(x_title.replace(ADC_UNIT_TEXT, "1e-6 mm²/s"))  # VTK's font has no ⁻⁶
    chart.SetYAxisTitle(y_title)
    chart.SetTitleFontSize(14)
    chart.SetAxisTitleFontSize(12)
    chart.SetLegendFontSize(11)
    chart.SetAxisLabelFontSize(10)
    for name, colour in zip(curves, PALETTE, strict=False):
        series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetPlotType(series.PlotTypeScatter)
        series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetXColumnName("x")
        series.SetYColumnName(name)
        series.SetColor(*(part / 255 for part in bytes.fromhex(colour[1:])))
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return chart


def _remove_chart(chart: Any) -> None:
    series = [chart.GetNthPlotSeriesNode(n) for n in range(chart.GetNumberOfPlotSeriesNodes())]
    data = {each.GetTableNode() for each in series if each}
    for node in filter(None, (chart, *series, *data)):
        slicer.mrmlScene.RemoveNode(node)
