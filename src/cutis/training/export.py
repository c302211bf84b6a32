"""Exports a network to ONNX and restores it, so that one file serves for inference and for fine-tuning."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from onnxscript import optimizer
from torch import nn

from cutis.errors import UsageError
from cutis.files import write_bytes
from cutis.training.networks import ARCHITECTURES, Network

OPSET = 18
ARCHITECTURE_KEY = "cutis.architecture"


def export_onnx(model: nn.Module, path: Path, *, inputs: int | None = None) -> None:
    """Writes `model` with a dynamic batch size, height and width.

    A model that is not a `Network` must give its number of `inputs`, and cannot be restored.
    """
    stride_px = getattr(model, "stride_px", 32)
    if inputs is None:
        assert isinstance(model, Network)
        inputs = model.arguments["inputs"]
    free = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter warns about PyTorch's internals.
        program = torch.onnx.export(
            model.eval(),
            (torch.zeros(2, inputs, 2 * stride_px, 3 * stride_px),),
            input_names=["images"],
            output_names=["logits"],
            dynamic_shapes=({0: free, 2: free, 3: free},),
            opset_version=OPSET,
            dynamo=True,
            # Optimising would fold away batch normalisation, which fine-tuning needs.
            optimize=False,
            verbose=False,
        )
    assert program is not None
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    proto = program.model_proto
    _drop_provenance(proto)
    for name, kind in ARCHITECTURES.items():
        if type(model) is kind:
            proto.metadata_props.add(key=ARCHITECTURE_KEY, value=json.dumps([name, model.arguments]))
    write_bytes(path, proto.SerializeToString())


def restore_network(path: Path) -> Network:
    """The network that `export_onnx` wrote to `path`, with its weights."""
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
        name, arguments = json.loads({p.key: p.value for p in proto.metadata_props}[ARCHITECTURE_KEY])
        network = ARCHITECTURES[name](**arguments)
        stored = {tensor.name: tensor for tensor in proto.graph.initializer}
        for key, weight in network.state_dict().items():
            if weight.is_floating_point():
                weight.copy_(torch.tensor(numpy_helper.to_array(stored[key])))
    except (DecodeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"{path} is not a network that this cutis can train further: start afresh"
        ) from error
    return network.eval()


def _drop_provenance(proto: onnx.ModelProto) -> None:
    """Removes the stack traces that the exporter stores, because they contain the user's file paths."""
    graph = proto.graph
    del graph.value_info[:]
    nodes = [*graph.node, *(node for function in proto.functions for node in function.node)]
    values = [*graph.input, *graph.output, *graph.initializer]
    parts: list[Any] = [proto, graph, *proto.functions, *nodes, *values]
    for part in parts:
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
