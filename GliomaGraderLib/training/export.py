"""From fitted estimators to a model folder's files."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from GliomaGraderLib.core.errors import InputError
from GliomaGraderLib.core.geometry import Array
from GliomaGraderLib.features.volume_terms import measured_inputs
from GliomaGraderLib.io.output_files import write_outputs
from GliomaGraderLib.io.paths import staged
from GliomaGraderLib.io.result_folder import RESULT
from GliomaGraderLib.models.card import CARD, ModelCard, card_bytes
from GliomaGraderLib.models.table import Table, matrix
from GliomaGraderLib.networks.runtime import open_graph
from GliomaGraderLib.training.fitting import Fitted, Rows

FileContent: TypeAlias = bytes | str | ModelCard | dict[str, Any]

TOLERANCE = 1e-4  # in probability; float32 arithmetic differs by less
_OPSETS = {"": 15, "ai.onnx.ml": 2}
_IR_VERSION = 8  # onnxruntime 1.23 reads no newer file than 11


def to_onnx(fitted: Fitted, tables: Sequence[Table]) -> bytes:
    """The graph, checked against the estimator on the training patients."""
    shape = [None, len(fitted.inputs)]
    if hasattr(fitted.estimator, "get_booster"):
        from onnxmltools import convert_xgboost
        from onnxmltools.convert.common.data_types import FloatTensorType

        graph = convert_xgboost(
            fitted.estimator,
            initial_types=[("inputs", FloatTensorType(shape))],
            target_opset=_OPSETS[""],
        )
    else:
        from skl2onnx import convert_sklearn
        from skl2onnx.common.data_types import FloatTensorType

        types = [("inputs", FloatTensorType(shape))]
        graph = convert_sklearn(
            fitted.estimator, "model", types, target_opset=_OPSETS, options={"zipmap": False}
        )
    graph.ir_version = min(graph.ir_version, _IR_VERSION)
    content: bytes = graph.SerializeToString()
    inputs = np.concatenate([matrix(table, fitted.inputs) for table in tables])
    check_graph(content, inputs, fitted.estimator.predict_proba(inputs))
    return content


def check_graph(content: bytes, inputs: Array, expected: Array) -> None:
    found = open_graph(content).run(["probabilities"], {"inputs": inputs})[0]
    if (difference := np.abs(found - expected).max()) > TOLERANCE:
        raise RuntimeError(f"The exported model differs from its estimator by {difference:.2g}.")


def typical_values(
    rows: Rows, inputs: Sequence[str], group_of: Callable[[str], str]
) -> dict[str, Any]:
    """Each input's median, with the classes weighted equally, under the title of its group."""
    groups: dict[str, dict[str, float]] = {}
    for name in measured_inputs(inputs):
        if title := group_of(name):
            values = rows.values[:, rows.names.index(name)]
            median = np.quantile(values, 0.5, weights=rows.balancing_weights, method="inverted_cdf")
            groups.setdefault(title, {})[name] = float(f"{median:.6g}")
    return groups


def check_holds_no_other_job(folder: Path, *, is_model: bool) -> None:
    """A study's result, a model and an evaluation each have a report of the same name."""
    for name in (RESULT,) if is_model else (RESULT, CARD):
        if (folder / name).exists():
            raise InputError(
                f"{folder} holds a {name}, whose report would be lost: choose another."
            )


def write_results(folder: Path, files: Mapping[str, FileContent]) -> None:
    """Into a user's folder: all of them or none, and without an earlier model's other graphs."""
    earlier = [path.name for path in folder.glob("*.onnx")] if CARD in files else []
    write_outputs(folder, {name: _encoded(each) for name, each in files.items()}, earlier)


def write_files(folder: Path, files: Mapping[str, FileContent]) -> None:
    """Into the library's own folders. A card or a dictionary is written as JSON."""
    with staged(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(_encoded(content))


def _encoded(content: FileContent) -> bytes:
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, ModelCard):
        return card_bytes(content)
    return (json.dumps(content, indent=1, allow_nan=False, ensure_ascii=False) + "\n").encode()
