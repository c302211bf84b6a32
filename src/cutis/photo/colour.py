"""Conversions between sRGB, linear light and CIELAB (D65, 2° observer)."""

from collections.abc import Callable

import cv2
import numpy as np

from cutis.arrays import Array, Rgb, power

SRGB_PRIMARIES = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))  # x and y of red, green and blue
D65 = (0.3127, 0.3290)

BLOCK_PIXELS = 2**14  # The temporaries of a block fit in the processor's cache.

_LAB_KNEE = 6 / 29
_LAB_FROM_ROOTS = np.array([[0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0]], np.float64)


def xyz_matrix(primaries: tuple[tuple[float, float], ...], white: tuple[float, float]) -> Array:
    """The matrix from linear RGB to XYZ, given the chromaticities of an RGB space."""
    columns = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, white)]).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


_SRGB_TO_XYZ = xyz_matrix(SRGB_PRIMARIES, D65)
_SRGB_TO_RELATIVE_XYZ = _SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(axis=1, keepdims=True)


def in_blocks(convert: Callable[[Array], Array], colours: Array, out: Array | None = None) -> Array:
    """Applies `convert` to (..., 3) colours in blocks of shape (1, n, 3). `out` must be contiguous."""
    out = np.empty(np.shape(colours), np.float32) if out is None else out
    source, target = np.reshape(colours, (1, -1, 3)), out.reshape(1, -1, 3)
    for start in range(0, source.shape[1], BLOCK_PIXELS):
        block = np.s_[:, start : start + BLOCK_PIXELS]
        target[block] = convert(source[block])
    return out


def mix_channels(colours: Array, matrix: Array) -> Array:
    """`matrix` applied along the last axis of (..., 3) colours, in float32. A fourth column is an offset."""
    colours = np.asarray(colours, np.float32)
    if colours.size == 0:
        return colours.copy()
    return cv2.transform(colours.reshape(1, -1, 3), matrix).reshape(colours.shape)


def to_linear(rgb: Rgb) -> Array:
    """Linear light from sRGB-encoded values of any shape, where 1 is white."""
    rgb = np.asarray(rgb, np.float32)
    base = rgb * (1 / 1.055)
    base += 0.055 / 1.055
    linear = power(base, 2.4)
    return np.multiply(rgb, 1 / 12.92, out=linear, where=rgb <= 0.04045)


def to_srgb(linear: Array) -> Rgb:
    """sRGB-encoded values from linear light of any shape, clipped to 0 to 1."""
    linear = np.asarray(linear, np.float32).clip(0, 1)
    rgb = power(linear, 1 / 2.4)
    rgb *= 1.055
    rgb -= 0.055
    return np.multiply(linear, 12.92, out=rgb, where=linear <= 0.0031308)


def to_lab(rgb: Rgb) -> Array:
    """L* (0 to 100), a* and b* along the last axis of (..., 3) sRGB colours from 0 to 1.

    OpenCV's own conversion interpolates a coarse table, which leaves a ripple in smooth skin.
    """
    return in_blocks(lambda block: linear_to_lab(to_linear(block)), rgb)


def linear_to_lab(linear: Array) -> Array:
    xyz = mix_channels(linear, _SRGB_TO_RELATIVE_XYZ)
    roots = power(xyz, 1 / 3)
    dark = xyz < _LAB_KNEE**3
    roots[dark] = xyz[dark] / (3 * _LAB_KNEE**2) + 4 / 29
    return mix_channels(roots, _LAB_FROM_ROOTS)


def delta_e(first: Array, second: Array) -> Array:
    """The CIEDE2000 difference between L*a*b* colours of the same shape."""

    def vivid(chroma: Array) -> Array:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    lightness, a, b = np.moveaxis(np.array([first, second], np.float64), -1, 0)
    colour = a * (1.5 - vivid(np.hypot(a, b).mean(axis=0)) / 2) + 1j * b
    chroma = abs(colour)
    turn = np.angle(colour[1] * colour[0].conj())
    hue = (np.angle(colour[0], deg=True) + np.degrees(turn) / 2) % 360
    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    hue_weight = 1 + sum(size * np.cos(np.radians(cycles * hue + phase)) for size, cycles, phase in waves)
    off_middle, mean_chroma = (lightness.mean(axis=0) - 50) ** 2, chroma.mean(axis=0)

    by_lightness = (lightness[1] - lightness[0]) / (1 + 0.015 * off_middle / np.sqrt(20 + off_middle))
    by_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    by_hue = 2 * np.sqrt(chroma.prod(axis=0)) * np.sin(turn / 2) / (1 + 0.015 * mean_chroma * hue_weight)
    blue_term = -2 * vivid(mean_chroma) * np.sin(np.pi / 3 * np.exp(-(((hue - 275) / 25) ** 2)))
    return np.sqrt(by_lightness**2 + by_chroma**2 + by_hue**2 + blue_term * by_chroma * by_hue)
