"""Running ONNX graphs."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from GliomaGraderLib.core.geometry import Array

WEIGHTS = Path(__file__).with_name("weights")


def open_graph(content: bytes) -> Any:
    # From bytes, so that a graph cannot pull in other files and any path works on Windows.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0").split(",")[0])
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # each image has another size
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


@lru_cache
def network(name: str) -> Any:
    return open_graph((WEIGHTS / name / "network.onnx").read_bytes())


def run_network(name: str, channels: Array) -> Array:
    import onnxruntime

    # Or else the arena would keep its peak for the process's life.
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    logits: Array = network(name).run(None, {"image": channels[None]}, options)[0][0].copy()
    return logits
