"""Skin colour as melanin, haemoglobin and shading.

By the Beer-Lambert law, the pigments add in optical density, and a change of light adds the same to
every channel:

    density = melanin * MELANIN + haemoglobin * HAEMOGLOBIN + shading

Three broad channels give an estimate, not a concentration. A colour cast shifts each map by a
constant, so differences within a photo are sounder than levels.
"""

import math

import numpy as np

from cutis.arrays import Array, Map, Rgb, exp, log
from cutis.photo.colour import mix_channels, to_linear, to_srgb

MIN_REFLECTANCE = 1e-3  # About 3 of 255 in sRGB; darker values are mostly noise.

# Density in red, green and blue for one unit of density in green. They are how the sRGB colour of a
# two-layer spectral model of skin moves with each pigment, averaged over light, medium and dark skin.
# tests/photo/test_optics.py derives them.
MELANIN = np.array([0.60, 1.0, 1.49], np.float32)
HAEMOGLOBIN = np.array([0.34, 1.0, 0.86], np.float32)

_TO_DENSITY = np.column_stack([MELANIN, HAEMOGLOBIN, np.ones(3)])
_FROM_DENSITY = np.linalg.inv(_TO_DENSITY)


def optical_density(rgb: Rgb) -> Array:
    """-log10 of linear reflectance, for each value: 0 for white, 3 at most."""
    linear = to_linear(rgb)
    density = log(linear.clip(MIN_REFLECTANCE, np.inf, out=linear))
    density *= -1 / math.log(10)
    return density


def from_density(density: Array) -> Rgb:
    """The inverse of `optical_density`."""
    return to_srgb(exp(np.asarray(density, np.float32) * -math.log(10)))


def separate(density: Array) -> tuple[Map, Map, Map]:
    """Melanin, haemoglobin and shading, each as the density that it adds in green."""
    melanin, haemoglobin, shading = np.moveaxis(mix_channels(density, _FROM_DENSITY), -1, 0).copy()
    return melanin, haemoglobin, shading


def combine(melanin: Map | float, haemoglobin: Map | float, shading: Map | float = 0.0) -> Array:
    """The density of the given amounts: the inverse of `separate`."""
    return mix_channels(np.stack(np.broadcast_arrays(melanin, haemoglobin, shading), axis=-1), _TO_DENSITY)


def melanin_index(rgb: Rgb) -> Map:
    """100 log10(1 / red), on linear reflectance. Blood absorbs little red light."""
    return 100 * optical_density(rgb[..., 0])


def erythema_index(rgb: Rgb) -> Map:
    """100 log10(red / green), on linear reflectance. Shading cancels; melanin does not."""
    return 100 * (optical_density(rgb[..., 1]) - optical_density(rgb[..., 0]))
