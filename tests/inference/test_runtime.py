"""The CPU build stands in for one whose CUDA libraries fail to load: it too falls back and raises nothing."""

import pytest

from cutis import UsageError
from cutis.features.choose import SHIPPED
from cutis.inference.runtime import OnnxNetwork, _onnxruntime

MODEL = SHIPPED / "pores.onnx"


@pytest.fixture
def runtime(monkeypatch):
    runtime = _onnxruntime()
    if "CUDAExecutionProvider" in runtime.get_available_providers():
        pytest.skip("needs the CPU build of ONNX Runtime")
    return runtime


def test_the_cpu_build_names_the_package_to_install(runtime):
    with pytest.raises(UsageError, match="onnxruntime-gpu"):
        OnnxNetwork(MODEL, "cuda")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_that_does_not_start_is_an_error_and_prints_nothing_among_results(runtime, monkeypatch, capsys):
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(runtime, "preload_dlls", lambda: print("Failed to load libcudnn.so.9"))
    with pytest.raises(UsageError, match="CUDA did not start"):
        OnnxNetwork(MODEL, "cuda")
    printed = capsys.readouterr()
    assert (printed.out, "libcudnn" in printed.err) == ("", True)
