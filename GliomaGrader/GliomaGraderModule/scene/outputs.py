"""Putting a result into the scene: its row in the table, its plots and its hot spot."""

import hashlib

import slicer

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import HOT_SPOT_COLOUR
from GliomaGraderLib.reporting.curves import ADC_AXES, WASH_IN_AXES, adc_histograms, wash_in_curves
from GliomaGraderLib.reporting.rows import result_row
from GliomaGraderModule.scene import own_nodes, plots, state, tables
from GliomaGraderModule.scene.coordinates import ras_point


def study_code(result: Result) -> str:
    reference = result.provenance["series"][result.provenance["reference_series"]]
    return "s" + hashlib.sha256(reference["sha256"].encode()).hexdigest()[:10]


def record(result: Result) -> None:
    _write_row(result)
    plots.replace_charts(
        [
            ("ADC histogram", adc_histograms(result), *ADC_AXES),
            ("Dynamic contrast", wash_in_curves(result), *WASH_IN_AXES),
        ]
    )
    _place_hot_spot(result)
    if result.tissues:
        tables.new_table(f"{result.id} tissues", result.tissues)


def mark(result: Result, *, outdated: bool) -> None:
    state.set_visible("hot_spot", not outdated)
    table = state.node_for("table")
    if table is not None and (row := tables.row_of_study(table, study_code(result))) is not None:
        tables.set_cell(table, row, "status", "out of date" if outdated else result.status)


def _write_row(result: Result) -> None:
    if (table := state.node_for("table")) is None:
        state.set_nodes("table", [table := tables.new_table("GliomaGrader results")])
    study = study_code(result)
    row = tables.row_of_study(table, study)
    tables.write_rows(
        table,
        table.GetNumberOfRows() if row is None else row,
        [result_row(result) | {tables.STUDY_COLUMN: study}],
    )


def _place_hot_spot(result: Result) -> None:
    node = state.node_for("hot_spot")
    if not (spot := result.findings and result.findings["adc_hot_spot"]):
        if node is not None:
            slicer.mrmlScene.RemoveNode(node)
        return
    if node is None:
        node = own_nodes.add("vtkMRMLMarkupsFiducialNode", "ADC hot spot")
        state.set_nodes("hot_spot", [node])
    node.RemoveAllControlPoints()
    node.AddControlPoint(ras_point(spot["centre_mm"]), f"ADC {spot['mean']:.0f}")
    node.SetLocked(True)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetGlyphType(display.StarBurst2D)  # the only glyph that leaves its centre free
    display.SetUseGlyphScale(False)
    display.SetGlyphSize(2 * spot["diameter_mm"])
    display.SetTextScale(2.5)
    display.SetSelectedColor(*HOT_SPOT_COLOUR)
    display.SetVisibility3D(False)
    display.SetVisibility(True)
