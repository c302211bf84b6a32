"""Runs ONNX networks in ONNX Runtime and MediaPipe's TFLite models in OpenCV."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.errors import UsageError

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def set_threads(count: int) -> None:
    """Limits this process to `count` threads. Networks that are already loaded keep theirs."""
    cv2.setNumThreads(count)


def _onnxruntime() -> Any:
    # ONNX Runtime sends telemetry unless this is set before its import. Windows needs the call too.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxNetwork:
    """A network with one input and one output."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        runtime = _onnxruntime()
        if device not in PROVIDERS:
            raise UsageError(f"unknown device {device!r}: use cpu or cuda")
        if PROVIDERS[device] not in runtime.get_available_providers():
            raise UsageError("CUDA is not available: install onnxruntime-gpu in place of onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = cv2.getNumThreads()
        options.log_severity_level = 4
        # Spinning threads would take the cores from the OpenCV work between two runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = runtime.InferenceSession(path.read_bytes(), options, [PROVIDERS[device]])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise UsageError(f"{path} is not a usable ONNX network: {error}") from error
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: Array) -> Array:
        return self._session.run(None, {self._input: np.ascontiguousarray(batch, np.float32)})[0]


class TfliteNetwork:
    """A network that takes one image and gives the named outputs."""

    def __init__(self, path: Path, outputs: Sequence[str]) -> None:
        self._net = cv2.dnn.readNetFromTFLite(np.fromfile(path, np.uint8))
        self._outputs = outputs
        self._lock = threading.Lock()  # OpenCV's networks keep their input as state.

    def __call__(self, image: Array) -> list[Array]:
        with self._lock:
            self._net.setInput(cv2.dnn.blobFromImage(image))
            return [output.copy() for output in self._net.forward(self._outputs)]
