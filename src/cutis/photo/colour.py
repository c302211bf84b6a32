"""Conversions between sRGB, linear light and CIELAB (D65, 2° observer)."""

import cv2
import numpy as np

from cutis.arrays import Array, Rgb

SRGB_PRIMARIES = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))  # x and y of red, green and blue
D65 = (0.3127, 0.3290)

_LAB_KNEE = 6 / 29
_LAB_FROM_ROOTS = np.array([[0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0]], np.float64)


def xyz_matrix(primaries: tuple[tuple[float, float], ...], white: tuple[float, float]) -> Array:
    """The matrix from linear RGB to XYZ, given the chromaticities of an RGB space."""
    columns = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, white)]).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


_SRGB_TO_XYZ = xyz_matrix(SRGB_PRIMARIES, D65)
_SRGB_TO_RELATIVE_XYZ = _SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(axis=1, keepdims=True)


def mix_channels(colours: Array, matrix: Array) -> Array:
    """`matrix` applied along the last axis of (..., 3) colours, in float32. A fourth column is an offset."""
    colours = np.asarray(colours, np.float32)
    if colours.size == 0:
        return colours.copy()
    return cv2.transform(colours.reshape(1, -1, 3), matrix).reshape(colours.shape)


def to_linear(rgb: Rgb) -> Array:
    """Linear light from sRGB-encoded values of any shape, where 1 is white."""
    rgb = np.asarray(rgb, np.float32)
    linear = np.asarray(rgb * (1 / 1.055))
    linear += 0.055 / 1.055
    with np.errstate(invalid="ignore"):  # Negative values belong to the straight part.
        np.power(linear, 2.4, out=linear)
    return np.multiply(rgb, 1 / 12.92, out=linear, where=rgb <= 0.04045)


def to_srgb(linear: Array) -> Rgb:
    """sRGB-encoded values from linear light of any shape, clipped to 0 to 1."""
    linear = np.asarray(linear, np.float32).clip(0, 1)
    rgb = np.asarray(linear ** (1 / 2.4))
    rgb *= 1.055
    rgb -= 0.055
    return np.multiply(linear, 12.92, out=rgb, where=linear <= 0.0031308)


def to_lab(rgb: Rgb) -> Array:
    """L* (0 to 100), a* and b* along the last axis of (..., 3) sRGB colours from 0 to 1.

    OpenCV's own conversion interpolates a coarse table, which leaves a ripple in smooth skin.
    """
    xyz = mix_channels(to_linear(rgb), _SRGB_TO_RELATIVE_XYZ)
    roots = np.cbrt(xyz)
    dark = xyz < _LAB_KNEE**3
    roots[dark] = xyz[dark] / (3 * _LAB_KNEE**2) + 4 / 29
    return mix_channels(roots, _LAB_FROM_ROOTS)
