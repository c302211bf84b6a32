"""Type aliases for the arrays that pass between modules, and a few small array functions."""

from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

# These do not specify a dtype, because OpenCV's type annotations lose it.
Array: TypeAlias = NDArray[Any]
Rgb: TypeAlias = Array  # (height, width, 3) float32, sRGB-encoded, 0 to 1
Map: TypeAlias = Array  # (height, width) float32
Mask: TypeAlias = Array  # (height, width) bool
Points: TypeAlias = Array  # (n, 2) x and y, or (n, 3); a pixel's centre has whole coordinates
Affine: TypeAlias = Array  # (2, 3) float64

SQUARE = np.ones((3, 3), np.uint8)  # A pixel with its neighbours, to dilate or erode by.


def ramp(values: Array, ends: tuple[float, float]) -> Array:
    """A soft threshold: rises linearly from 0 at the first of `ends` to 1 at the second."""
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1)


def marked(mask: Mask) -> tuple[Array, Array]:
    """x and y of the marked pixels; several times faster than `np.nonzero` on a large mask."""
    return unflatten(np.flatnonzero(mask), mask.shape[1])


def unflatten(places: Array, width: int) -> tuple[Array, Array]:
    """x and y for indices into a flattened image; several times faster than `np.divmod`."""
    y = places // width
    return places - y * width, y


# Without AVX-512, OpenCV computes these three 4 to 10 times as fast as NumPy, to about one part in a million.
def log(values: Array) -> Array:
    """The natural logarithm of positive values of any shape, in float32."""
    return _elementwise(cv2.log, values)


def exp(values: Array) -> Array:
    """The exponential of values of any shape, in float32."""
    return _elementwise(cv2.exp, values)


def power(values: Array, exponent: float) -> Array:
    """A power of values of any shape, in float32. It is undefined where they are negative."""
    return _elementwise(lambda row: cv2.pow(row, exponent), values)


def _elementwise(function: Callable[[Array], Array], values: Array) -> Array:
    values = np.asarray(values, np.float32)
    return function(values.reshape(1, -1)).reshape(values.shape) if values.size else values.copy()
