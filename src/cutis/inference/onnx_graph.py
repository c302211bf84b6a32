"""Writes a small ONNX model without the `onnx` package, which only training installs.

The numbers are those of the fields in ONNX's `onnx.proto`.
"""

from collections.abc import Sequence

from cutis.arrays import Array

IR_VERSION, OPSET = 9, 18
FLOAT, INT64 = 1, 7

Attribute = int | str | list[int]


class OnnxGraph:
    """A graph with one float32 input. Its methods return the name of the value that they add."""

    def __init__(self, input_shape: Sequence[int]) -> None:
        self.input = "input"
        self._parts = [_field(2, "graph"), _field(11, _value_info(self.input, input_shape))]

    def constant(self, values: Array) -> str:
        name = f"constant{len(self._parts)}"
        kind, stored = (FLOAT, "<f4") if values.dtype.kind == "f" else (INT64, "<i8")
        about = _field(1, *values.shape) + _field(2, kind) + _field(8, name)
        self._parts.append(_field(5, about + _field(9, values.astype(stored).tobytes())))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Attribute) -> str:
        name = f"node{len(self._parts)}"
        settings = _field(5, *(_attribute(*each) for each in attributes.items()))
        self._parts.append(_field(1, _field(1, *inputs) + _field(2, name) + _field(4, operator) + settings))
        return name

    def model(self, outputs: Sequence[str]) -> bytes:
        graph = b"".join([*self._parts, _field(12, *map(_value_info, outputs))])
        return _field(1, IR_VERSION) + _field(7, graph) + _field(8, _field(2, OPSET))


def _value_info(name: str, shape: Sequence[int] = ()) -> bytes:
    """Without a shape, ONNX Runtime infers one."""
    sides = _field(2, _field(1, *(_field(1, side) for side in shape))) if shape else b""
    return _field(1, name) + _field(2, _field(1, _field(1, FLOAT) + sides))


def _attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, list):
        return _field(1, name) + _field(8, *value) + _field(20, 7)
    number, kind = (4, 3) if isinstance(value, str) else (3, 2)
    return _field(1, name) + _field(number, value) + _field(20, kind)


def _field(number: int, *values: int | str | bytes) -> bytes:
    """A field of a protocol buffer, repeated for each value. Integers must not be negative."""
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
