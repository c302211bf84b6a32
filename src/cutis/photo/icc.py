"""ICC profiles: converting float pixels to sRGB, and describing an RGB space as a profile.

Pillow runs Little CMS on 8 bits only, so its results would lose the depth of a 16-bit file.
"""

import io
import struct
from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np
from PIL import Image, ImageCms

from cutis.arrays import Array, Rgb
from cutis.photo.colour import D65, SRGB_PRIMARIES, mix_channels, to_srgb, xyz_matrix

SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)  # ICC's g, a, b, c and d
# Published sRGB profiles differ from each other by rounding, which stays under this in linear light.
SRGB_TOLERANCE = 1e-3
GRID_NODES = 52  # Every fifth 8-bit value

_LEVELS = np.linspace(0, 1, 65536)
_D50_XYZ = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_PARAMETER_COUNTS = (1, 3, 4, 5, 7)


class ProfileError(ValueError):
    """A profile is damaged, or is for another kind of pixel."""


@lru_cache(maxsize=8)
def srgb_converter(icc: bytes) -> Callable[[Rgb], Rgb] | None:
    """A function that converts images from the profile's colour space to sRGB, or None if it is sRGB.

    A grey profile is applied to each channel. Colours outside sRGB are clipped.
    """
    try:
        tags = profile_tags(icc)
        if icc[16:20] == b"GRAY":
            curves, matrix = np.column_stack([_curve(tags[b"kTRC"])] * 3), np.eye(3)
        elif b"A2B0" in tags:
            return partial(_apply_grid, _grid(icc))
        else:
            curves = np.column_stack([_curve(tags[name]) for name in (b"rTRC", b"gTRC", b"bTRC")])
            colorants = np.column_stack([_numbers(tags[name], 8, 3) for name in (b"rXYZ", b"gXYZ", b"bXYZ")])
            matrix = np.linalg.solve(_colorants(SRGB_PRIMARIES, D65), colorants)
    except (struct.error, LookupError, ValueError) as error:
        raise ProfileError(str(error)) from error
    if not ((curves[-1] > curves[0]).all() and abs(np.linalg.det(matrix)) > SRGB_TOLERANCE):
        raise ProfileError("the profile maps different colours to one")
    srgb = _parametric(*SRGB_CURVE)[:, None]
    if max(abs(curves - srgb).max(), abs(matrix - np.eye(3)).max()) < SRGB_TOLERANCE:
        return None
    return partial(_apply_matrix, curves.astype(np.float32)[None], matrix)


def image_to_srgb(image: Image.Image, icc: bytes) -> Image.Image:
    """An 8-bit image converted by Little CMS, relative colorimetric."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(icc),
            ImageCms.createProfile("sRGB"),
            image.mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            flags=ImageCms.Flags.HIGHRESPRECALC,
        )
    except ImageCms.PyCMSError as error:
        raise ProfileError(str(error)) from error
    return transform.apply(image)


def rgb_profile(
    primaries: tuple[tuple[float, float], ...], white: tuple[float, float], curve: tuple[float, ...]
) -> bytes:
    """An ICC profile for the given chromaticities. `curve` is one gamma, or parameters like `SRGB_CURVE`."""

    def fixed(numbers: Array | tuple[float, ...]) -> bytes:
        return np.rint(np.multiply(numbers, 65536)).astype(">i4").tobytes()

    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(_D50_XYZ)}
    for channel, colorant in zip((b"r", b"g", b"b"), _colorants(primaries, white).T, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed(colorant)
        tags[channel + b"TRC"] = struct.pack(">4s4xH2x", b"para", _PARAMETER_COUNTS.index(len(curve)))
        tags[channel + b"TRC"] += fixed(curve)
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, offset, len(content))
        offset += len(content)
    header = struct.pack(">I4xB3x12s12x4s28x12s48x", offset, 4, b"mntrRGB XYZ ", b"acsp", fixed(_D50_XYZ))
    return header + table + b"".join(tags.values())


def _colorants(primaries: tuple[tuple[float, float], ...], white: tuple[float, float]) -> Array:
    """Linear RGB to XYZ under D50, the white of every profile."""
    to_cones = _BRADFORD @ xyz_matrix(primaries, white)
    return np.linalg.solve(_BRADFORD, to_cones * (_BRADFORD @ _D50_XYZ / to_cones.sum(axis=1))[:, None])


def profile_tags(icc: bytes) -> dict[bytes, bytes]:
    """The content of each tag. A profile that is cut off gives those that it still lists."""
    table = icc[132 : 132 + 12 * min(int.from_bytes(icc[128:132]), 100)]
    entries = struct.iter_unpack(">4sII", table[: len(table) // 12 * 12])
    return {name: icc[offset : offset + length] for name, offset, length in entries}


def _numbers(tag: bytes, offset: int, count: int) -> Array:
    return np.frombuffer(tag, ">i4", count, offset) / 65536


def _curve(tag: bytes) -> Array:
    """Linear light for each 16-bit level."""
    if tag.startswith(b"para"):
        (kind,) = struct.unpack_from(">H", tag, 8)
        numbers = _numbers(tag, 12, _PARAMETER_COUNTS[kind])
        if kind in (1, 2):  # Flat below the foot of the curve; kind 2 adds a constant.
            return _parametric(*numbers[:3]) + numbers[3:].sum()
        return _parametric(*numbers)
    if not tag.startswith(b"curv"):
        raise ValueError("unknown kind of tone curve")
    table = np.frombuffer(tag, ">u2", struct.unpack_from(">I", tag, 8)[0], 12)
    if len(table) < 2:
        return _parametric(table[0] / 256 if len(table) else 1)
    return np.interp(_LEVELS, np.linspace(0, 1, len(table)), table / 65535)


def _parametric(
    g: float, a: float = 1, b: float = 0, c: float = 0, d: float = 0, e: float = 0, f: float = 0
) -> Array:
    with np.errstate(all="ignore"):
        return np.where(d <= _LEVELS, np.maximum(a * _LEVELS + b, 0) ** g + e, c * _LEVELS + f).clip(0, 1)


def _apply_matrix(curves: Array, matrix: Array, rgb: Rgb) -> Rgb:
    levels = (rgb * 65535 + 0.5).astype(np.uint16)
    return to_srgb(mix_channels(cv2.LUT(levels, curves), matrix))


def _grid(icc: bytes) -> Array:
    """sRGB at a grid of colours: a row for each red and green, a column for each blue."""
    nodes = np.indices((GRID_NODES,) * 3, np.uint8) * (255 // (GRID_NODES - 1))
    image = Image.fromarray(np.moveaxis(nodes, 0, -1).reshape(-1, GRID_NODES, 3))
    return np.asarray(image_to_srgb(image, icc), np.float32) / 255


def _apply_grid(grid: Array, rgb: Rgb) -> Rgb:
    red, green, blue = cv2.split(rgb * (GRID_NODES - 1))
    plane = np.minimum(np.floor(red), GRID_NODES - 2)
    below, above = (
        cv2.remap(grid, blue, (plane + up) * GRID_NODES + green, cv2.INTER_LINEAR) for up in (0, 1)
    )
    return below + (above - below) * (red - plane)[..., None]
