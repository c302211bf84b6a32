"""Translates MediaPipe's TFLite models to ONNX, because ONNX Runtime runs them twice as fast as OpenCV.

It knows only the operators of the three models whose hashes the build checks. The numbers of operators and
fields are those of TFLite's `schema.fbs`.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cutis.arrays import Array
from cutis.inference.onnx_graph import OnnxGraph

ADD, CONCATENATION, CONV, DEPTHWISE_CONV, DEQUANTIZE = 0, 2, 3, 4, 6
MAX_POOL, RELU, RESHAPE, PAD, PRELU = 17, 19, 22, 34, 54
DTYPES = ("<f4", "<f2")
PADDINGS = ("SAME_UPPER", "VALID")
CHANNELS_FIRST, CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


@dataclass(frozen=True)
class _Table:
    """A table of a FlatBuffers file. Its fields are numbered from 0, and one that is absent reads as 0."""

    data: bytes
    start: int

    def number(self, field: int, form: str = "<i") -> int:
        return self._read(place, form) if (place := self._place(field)) else 0

    def vector(self, field: int, dtype: str = "<i4") -> Array:
        start = self._follow(self._place(field))
        return np.frombuffer(self.data, dtype, self._read(start), start + 4)

    def table(self, field: int) -> "_Table":
        return _Table(self.data, self._follow(self._place(field)))

    def tables(self, field: int) -> list["_Table"]:
        start = self._follow(self._place(field))
        return [_Table(self.data, self._follow(start + 4 + 4 * at)) for at in range(self._read(start))]

    def _place(self, field: int) -> int:
        index, entry = self.start - self._read(self.start), 4 + 2 * field
        offset = self._read(index + entry, "<H") if entry < self._read(index, "<H") else 0
        return offset and self.start + offset

    def _follow(self, place: int) -> int:
        return place + self._read(place)

    def _read(self, place: int, form: str = "<i") -> int:
        return struct.unpack_from(form, self.data, place)[0]


def tflite_to_onnx(data: bytes, outputs: Sequence[str]) -> bytes:
    """A model with the same input, and with the `outputs` of those names."""
    model = _Table(data, int.from_bytes(data[:4], "little"))
    codes, buffers = [code.number(0, "<b") for code in model.tables(1)], model.tables(4)
    (source,) = model.tables(2)
    tensors, (image,) = source.tables(0), source.vector(1).tolist()
    makers = {operator.vector(2).item(): operator for operator in source.tables(3)}
    graph = OnnxGraph(tensors[image].vector(0).tolist())

    def shape(tensor: int) -> Array:
        return tensors[tensor].vector(0)

    def weights(tensor: int) -> Array:
        if tensor in makers and codes[makers[tensor].number(0)] == DEQUANTIZE:
            tensor = makers[tensor].vector(1).item()
        stored = buffers[tensors[tensor].number(2)].vector(0, "u1")
        return stored.view(DTYPES[tensors[tensor].number(1, "<b")]).astype(np.float32).reshape(shape(tensor))

    def channels_last(tensor: int) -> str:
        is_image = len(shape(tensor)) == 4
        return graph.node("Transpose", value(tensor), perm=CHANNELS_LAST) if is_image else value(tensor)

    @cache
    def value(tensor: int) -> str:
        """Adds the nodes that compute `tensor`. An image gets its channels first."""
        if tensor == image:
            return graph.node("Transpose", graph.input, perm=CHANNELS_FIRST)
        operator = makers[tensor]
        code, (first, *others) = codes[operator.number(0)], operator.vector(1).tolist()
        if code == RESHAPE:
            return graph.node("Reshape", channels_last(first), graph.constant(shape(tensor)))
        given, channels = value(first), int(shape(first)[-1])
        if code == RELU:
            return graph.node("Relu", given)
        if code == ADD:
            return graph.node("Add", given, *map(value, others))
        if code == CONCATENATION:
            return graph.node("Concat", given, *map(value, others), axis=operator.table(4).number(0))
        # Written as convolutions, these two keep ONNX Runtime's own memory layout, which halves the time.
        if code == PAD:  # It only appends channels of zeros.
            identity = np.eye(shape(tensor)[-1], channels)[..., None, None]
            return graph.node("Conv", given, graph.constant(identity))
        if code == PRELU:
            slope = weights(others[0]).reshape(-1, 1, 1, 1)
            rest = graph.node("Conv", graph.node("Relu", given), graph.constant(1 - slope), group=channels)
            return graph.node("Add", rest, graph.node("Conv", given, graph.constant(slope), group=channels))
        options = operator.table(4)
        padding, strides = PADDINGS[options.number(0, "<b")], [options.number(2), options.number(1)]
        if code == MAX_POOL:
            size = [options.number(4), options.number(3)]
            return graph.node("MaxPool", given, kernel_shape=size, strides=strides, auto_pad=padding)
        axes, groups = {CONV: (CHANNELS_FIRST, 1), DEPTHWISE_CONV: ([3, 0, 1, 2], channels)}[code]
        kernel, bias = graph.constant(weights(others[0]).transpose(axes)), graph.constant(weights(others[1]))
        return graph.node("Conv", given, kernel, bias, group=groups, strides=strides, auto_pad=padding)

    by_name = {tensors[each].vector(3, "u1").tobytes().decode(): each for each in source.vector(2).tolist()}
    return graph.model([channels_last(by_name[name]) for name in outputs])
