"""Runs ONNX networks and MediaPipe's TFLite models in ONNX Runtime."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from cutis.arrays import Array, exp
from cutis.errors import UsageError
from cutis.inference.tflite import tflite_to_onnx
from cutis.threads import thread_count

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
CUDA_OPTIONS = {"use_tf32": "0"}  # By default, recent GPUs multiply with only 10 bits of the mantissa.
CUDA_ADVICE = "install 'onnxruntime-gpu[cuda,cudnn]' in place of onnxruntime, or use --device cpu"


def logistic(logits: Array) -> Array:
    """Scores from 0 to 1, many times as fast as SciPy's `expit`."""
    scores = exp(logits)
    scores += 1
    # Subtracting from 1 rounds the tiniest scores to 0. As subnormal numbers they would slow every filter.
    return np.subtract(1, np.divide(1, scores, out=scores), out=scores)


def _onnxruntime() -> Any:
    # ONNX Runtime sends telemetry unless this is set before its import. Windows needs the call too.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _session_options(runtime: Any, threads: int) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Spinning threads would take the cores from the OpenCV work between two runs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def _cuda_session(runtime: Any, model: bytes, options: Any) -> Any:
    with redirect_stdout(sys.stderr):  # Both calls print what failed, which must not get among the results.
        runtime.preload_dlls()  # Finds CUDA and cuDNN in NVIDIA's own wheels, or in PyTorch's.
        return runtime.InferenceSession(model, options, [(PROVIDERS["cuda"], CUDA_OPTIONS)])


class OnnxNetwork:
    """A network with one input and one output."""

    def __init__(self, path: Path, device: str = "cpu", threads: int | None = None) -> None:
        runtime = _onnxruntime()
        if device not in PROVIDERS:
            raise UsageError(f"unknown device {device!r}: use cpu or cuda")
        if PROVIDERS[device] not in runtime.get_available_providers():
            raise UsageError(f"CUDA is not available: {CUDA_ADVICE}")
        options = _session_options(runtime, threads or thread_count())
        try:
            if device == "cuda":
                self._session = _cuda_session(runtime, path.read_bytes(), options)
            else:
                self._session = runtime.InferenceSession(path.read_bytes(), options, [PROVIDERS[device]])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise UsageError(f"{path} is not a usable ONNX network: {error}") from error
        # When CUDA fails to start, ONNX Runtime goes on with the CPU and raises nothing.
        if PROVIDERS[device] not in self._session.get_providers():
            raise UsageError(f"CUDA did not start. Check NVIDIA's driver, and {CUDA_ADVICE}")
        self._session.disable_fallback()  # Otherwise a later failure on the GPU would do the same.
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: Array) -> Array:
        return self._session.run(None, {self._input: np.ascontiguousarray(batch, np.float32)})[0]


class TfliteNetwork:
    """A network that takes one image and gives the named outputs."""

    def __init__(self, path: Path, outputs: Sequence[str]) -> None:
        runtime = _onnxruntime()
        # These networks are too small to divide, so several readings run at once instead.
        options = _session_options(runtime, threads=1)
        model = tflite_to_onnx(path.read_bytes(), outputs)
        self._session = runtime.InferenceSession(model, options, [PROVIDERS["cpu"]])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, image: Array) -> list[Array]:
        return self._session.run(None, {self._input: np.ascontiguousarray(image[None], np.float32)})
