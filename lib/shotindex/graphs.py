"""The one way in which the package calls ONNX Runtime."""

import os
from typing import Any


def open_graph(model: Any, threads: int = 1) -> Any:
    """An inference session for an `onnx.ModelProto`. Spark gives each task one core."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it must be set before the import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # once a run has ended
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
