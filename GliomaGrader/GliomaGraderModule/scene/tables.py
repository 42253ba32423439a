"""Table nodes."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import slicer
import vtk

from GliomaGraderLib.io.sheets import harmless
from GliomaGraderLib.reporting.columns import column_named
from GliomaGraderModule.scene import layout

STUDY_COLUMN = "study"


def new_table(name: str, rows: Sequence[Mapping[str, Any]] = ()) -> Any:
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass("vtkMRMLTableNode", scene.GenerateUniqueName(name))
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)
    write_rows(node, 0, rows)
    return node


def row_of_study(node: Any, study: str) -> int | None:
    column = node.GetTable().GetColumnByName(STUDY_COLUMN)
    rows = range(node.GetNumberOfRows() if column else 0)
    return next((row for row in rows if column.GetValue(row) == study), None)


def write_rows(node: Any, first: int, rows: Sequence[Mapping[str, Any]]) -> None:
    """Cells are text, so that what is unknown stays empty rather than 0."""
    table = node.GetTable()
    with slicer.util.NodeModify(node):
        for name in dict.fromkeys(chain(*rows)):
            if table.GetColumnByName(name) is None:
                column = vtk.vtkStringArray()
                column.SetName(name)
                column.SetNumberOfValues(table.GetNumberOfRows())
                node.AddColumn(column)
            # For those of an earlier release too.
            node.SetColumnTitle(name, harmless(column_named(name).title))
            if unit := column_named(name).unit:
                node.SetColumnUnitLabel(name, unit)
        for index in range(table.GetNumberOfColumns()):
            column = table.GetColumn(index)
            name = column.GetName()
            text_of = column_named(name).text
            for number, row in enumerate(rows, first):
                column.InsertValue(number, text_of(harmless(row.get(name))))
        table.Modified()


def set_cell(node: Any, number: int, name: str, text: str) -> None:
    column = node.GetTable().GetColumnByName(name)
    if column.GetValue(number) != text:
        column.SetValue(number, text)
        node.GetTable().Modified()


def show_table(node: Any) -> None:
    if layouts := slicer.app.layoutManager():
        layout.switch_to(slicer.modules.tables.logic().GetLayoutWithTable(layouts.layout))
    application = slicer.app.applicationLogic()
    application.GetSelectionNode().SetActiveTableID(node.GetID())
    application.PropagateTableSelection()
