"""Putting a graded study into the scene."""

import hashlib
from collections.abc import Generator
from typing import Any

import slicer

from GliomaGraderLib.core.result import Result
from GliomaGraderLib.core.vocabulary import SERIES_TITLES
from GliomaGraderLib.reporting.curves import ADC_AXES, WASH_IN_AXES, adc_histograms, wash_in_curves
from GliomaGraderLib.reporting.rows import result_row
from GliomaGraderModule.scene import layout, state, tables, volume_nodes
from GliomaGraderModule.worker.frames import Frames

OUTPUT = "GliomaGrader.Output"
_WINDOWS = {"adc": (0, 3000), "enhancement": (0, 1.2)}
_TITLES = {"adc": "ADC map", "enhancement": "enhancement map"}


def study_code(result: Result) -> str:
    reference = result.provenance["series"][result.provenance["reference_series"]]
    return "s" + hashlib.sha256(reference["sha256"].encode()).hexdigest()[:10]


def maps_of(series_checksum: str) -> dict[str, Any]:
    """The maps and aligned copies that the scene holds for these series."""
    marked = (
        (node.GetAttribute(OUTPUT) or "", node)
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    )
    return {
        mark.partition(" ")[2]: node
        for mark, node in marked
        if mark.partition(" ")[0] == series_checksum
    }


def show_maps(
    maps: dict[str, Frames], series_checksum: str, label: str
) -> Generator[None, None, None]:
    existing = maps_of(series_checksum)
    for name, frames in maps.items():
        if name in existing:
            volume_nodes.fill(existing[name], frames.grid, frames.arrays[0])
            continue
        title = _TITLES.get(name) or f"{SERIES_TITLES[name]} aligned"
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", f"{label} {title}")
        node.SetAttribute(OUTPUT, f"{series_checksum} {name}")
        node.CreateDefaultDisplayNodes()
        if name in _WINDOWS:
            node.GetDisplayNode().SetAutoWindowLevel(False)
            node.GetDisplayNode().SetWindowLevelMinMax(*_WINDOWS[name])
        volume_nodes.fill(node, frames.grid, frames.arrays[0])
        yield


def record(result: Result) -> None:
    """The study's row in the results table, and its plots."""
    if (table := state.node_for("table")) is None:
        state.set_nodes("table", [table := tables.new_table("GliomaGrader results")])
    study = study_code(result)
    row = tables.row_of_study(table, study)
    tables.write_row(
        table,
        table.GetNumberOfRows() if row is None else row,
        result_row(result) | {tables.STUDY_COLUMN: study},
    )
    for chart in state.nodes("charts"):
        tables.remove_chart(chart)
    plots = (
        ("ADC histogram", adc_histograms(result), *ADC_AXES),
        ("Dynamic contrast", wash_in_curves(result), *WASH_IN_AXES),
    )
    state.set_nodes("charts", [tables.new_chart(*plot) for plot in plots if plot[1]])
    if result.tissues:
        tables.new_table(f"{result.id} tissues", result.tissues)


def mark_row(result: Result, *, outdated: bool) -> None:
    table = state.node_for("table")
    if table is not None and (row := tables.row_of_study(table, study_code(result))) is not None:
        tables.set_cell(table, row, "status", "out of date" if outdated else result.status)


def show_review() -> None:
    graded = state.stored("graded") or {}
    inputs = state.inputs()
    shown = {name: node for name, node in inputs.items() if state.is_node(node)}
    shown |= maps_of(graded.get("series", ""))
    choices = (("t1c",), ("flair",), ("adc", "t2"), ("enhancement", "t1"))
    backgrounds = [
        next((shown[name] for name in names if name in shown), None) for names in choices
    ]
    layout.show_review(
        backgrounds, state.node_for("mask"), state.node_for("charts"), graded.get("centre_ras")
    )
