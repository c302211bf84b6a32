"""Reads the colour codes and the bit depth of an AVIF file, which Pillow does not give."""

import struct
from collections.abc import Iterator
from typing import Any

BRANDS = (b"avif", b"avis")
VERSION_BYTES = 4  # Some boxes start with a version and flags.


def is_avif(head: bytes) -> bool:
    """The brand can be the file's main one, or one of the compatible ones that follow it."""
    return head[4:8] == b"ftyp" and any(head[start : start + 4] in BRANDS for start in range(8, len(head), 4))


def read_header(content: bytes) -> dict[str, Any]:
    """The primary picture's `bit_depth` and `nclx_profile`, as pi-heif names them. A gain map has its own."""
    found: dict[str, Any] = {"bit_depth": 8}
    meta = dict(_boxes(dict(_boxes(memoryview(content))).get(b"meta", memoryview(b""))[VERSION_BYTES:]))
    if b"pitm" not in meta:  # A sequence with no still picture
        return found
    boxes = dict(_boxes(meta[b"iprp"]))
    properties = list(_boxes(boxes[b"ipco"]))
    for number in _properties_of(int.from_bytes(meta[b"pitm"][VERSION_BYTES:]), boxes[b"ipma"]):
        name, body = properties[number - 1]
        if name == b"pixi":  # The number of channels, and then the depth of each
            found["bit_depth"] = body[VERSION_BYTES + 1]
        elif name == b"colr" and body[:4] == b"nclx":
            primaries, transfer = struct.unpack_from(">HH", body, 4)
            found["nclx_profile"] = {"color_primaries": primaries, "transfer_characteristics": transfer}
    return found


def _boxes(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(content) >= 8:
        (size, name), header = struct.unpack_from(">I4s", content), 8
        if size == 1:  # A 64-bit size follows.
            (size,), header = struct.unpack_from(">Q", content, 8), 16
        size = max(size or len(content), header)
        yield name, content[header:size]
        content = content[size:]


def _properties_of(item: int, associations: memoryview) -> list[int]:
    """The numbers of an item's properties, from 1. The top bit of each only marks it as essential."""
    item_bytes, number_bytes = 4 if associations[0] else 2, 2 if associations[3] & 1 else 1
    rest = associations[VERSION_BYTES + 4 :]
    while rest:
        end = item_bytes + 1 + rest[item_bytes] * number_bytes
        if int.from_bytes(rest[:item_bytes]) == item:
            starts = range(item_bytes + 1, end, number_bytes)
            numbers = (int.from_bytes(rest[start : start + number_bytes]) for start in starts)
            return [*filter(None, (number % 2 ** (8 * number_bytes - 1) for number in numbers))]
        rest = rest[end:]
    return []
