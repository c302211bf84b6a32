"""Resamples an image at any scale and angle, in time proportional to the area that is read.

The image is halved until little reduction remains, then low-pass filtered, then interpolated. The result
therefore has the same sharpness whatever the resolution of the source.
"""

import math
from itertools import product

import cv2
import numpy as np

from cutis.arrays import Affine, Array
from cutis.threads import thread_map

# Halving stops while at least this much reduction remains, so the low-pass filter removes most aliasing.
MIN_STEP_AFTER_HALVING = 1.5
MIN_FAST_STEP = 0.9
LANCZOS_LOBES = 3
# The blur from halving is compensated exactly at this frequency, in cycles per pixel of the view.
RESTORED_FREQUENCY = 0.25
CUBIC_REACH_PX = 2
TILE_PX = 256  # Filtering a tile at a time keeps the float copy small.


class Pyramid:
    """An integer image and its halvings. Pixel i of level k lies on pixel i * 2**k of the image."""

    def __init__(self, pixels: Array) -> None:
        self._levels = {0: pixels}

    def sample(self, to_image: Affine, size: tuple[int, int]) -> Array:
        """Resamples to `size`, as float32 from 0 to 1. `to_image` maps the result's pixels to the image's."""
        step = _step(to_image)
        level = int(math.log2(max(step / MIN_STEP_AFTER_HALVING, 1)))
        kernel = _low_pass(step / 2**level, level)
        crop, to_level = self._source(to_image, size, level, kernel)
        view = np.empty((size[1], size[0], 3), np.float32)

        def fill(corner: tuple[int, int]) -> None:
            top, left = corner
            to_crop = np.column_stack([to_level[:, :2], to_level @ (left, top, 1)])
            _fill(view[top : top + TILE_PX, left : left + TILE_PX], crop, to_crop, kernel)

        thread_map(fill, product(range(0, size[1], TILE_PX), range(0, size[0], TILE_PX)))
        return view

    def sample_fast(self, to_image: Affine, size: tuple[int, int]) -> Array:
        """As `sample`, but straight from the nearest level, so its sharpness varies with the scale."""
        level = int(math.log2(max(_step(to_image) / MIN_FAST_STEP, 1)))
        crop, to_crop = self._source(to_image, size, level, np.ones(1))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(crop, to_crop, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.divide(view, np.iinfo(crop.dtype).max, dtype=np.float32)

    def _source(
        self, to_image: Affine, size: tuple[int, int], level: int, kernel: Array
    ) -> tuple[Array, Affine]:
        """The part of `level` that a view depends on, and the map from the view to it."""
        to_level = np.asarray(to_image, np.float64) / 2**level
        start, stop = _source_box(to_level, size, kernel, self._extent(level))
        to_level[:, 2] -= start
        return self._crop(level, start, stop), to_level

    def _extent(self, level: int) -> Array:
        height, width = self._levels[0].shape[:2]
        return (np.array([width, height]) - 1) // 2**level + 1

    def _crop(self, level: int, start: Array, stop: Array) -> Array:
        """Part of a level. The pixels are the same whether or not the whole level has been kept."""
        if level not in self._levels and 2 * (stop - start).prod() > self._extent(level).prod():
            self._levels[level] = cv2.pyrDown(self._crop(level - 1, start * 0, self._extent(level - 1)))
        if level in self._levels:
            return self._levels[level][start[1] : stop[1], start[0] : stop[0]]
        origin = np.maximum(start - 1, 0)
        finer = self._crop(level - 1, 2 * origin, np.minimum(2 * stop + 1, self._extent(level - 1)))
        (left, top), (right, bottom) = start - origin, stop - origin
        return cv2.pyrDown(finer)[top:bottom, left:right]


class StandIn:
    """Stands in for an image's `Pyramid` with a copy of a part of it, which may have larger pixels."""

    def __init__(self, pixels: Array, to_image: Affine) -> None:
        self.step = _step(to_image)
        self._copy, self._from_image = Pyramid(pixels), cv2.invertAffineTransform(to_image)

    def sample(self, to_image: Affine, size: tuple[int, int]) -> Array:
        return self._copy.sample(self._to_copy(to_image), size)

    def sample_fast(self, to_image: Affine, size: tuple[int, int]) -> Array:
        return self._copy.sample_fast(self._to_copy(to_image), size)

    def _to_copy(self, to_image: Affine) -> Affine:
        return self._from_image @ np.vstack([to_image, [0, 0, 1]])


def _step(to_image: Affine) -> float:
    return math.sqrt(abs(np.linalg.det(np.asarray(to_image)[:, :2])))


def _source_box(to_image: Affine, size: tuple[int, int], kernel: Array, extent: Array) -> tuple[Array, Array]:
    """The box of the image that a view reads. For a view outside the image, it is the nearest edge."""
    right, bottom = size[0] - 1, size[1] - 1
    corners = to_image @ np.array([[0, right, right, 0], [0, 0, bottom, bottom], [1, 1, 1, 1]])
    low, high = np.clip([corners.min(axis=1), corners.max(axis=1)], 0, extent - 1).astype(int)
    reach = len(kernel) // 2 + CUBIC_REACH_PX
    return np.maximum(low - reach, 0), np.minimum(high + reach + 1, extent)


def _fill(tile: Array, image: Array, to_image: Affine, kernel: Array) -> None:
    size = tile.shape[1], tile.shape[0]
    start, stop = _source_box(to_image, size, kernel, np.array(image.shape[1::-1]))
    crop, white = image[start[1] : stop[1], start[0] : stop[0]], np.iinfo(image.dtype).max
    if len(kernel) == 1:
        smooth = np.divide(crop, white, dtype=np.float32)
    else:
        smooth = cv2.sepFilter2D(crop, cv2.CV_32F, kernel, kernel / white, borderType=cv2.BORDER_REPLICATE)
    to_crop = np.column_stack([to_image[:, :2], to_image[:, 2] - start])
    on_pixels = np.abs(to_crop - to_crop.round()).max() < 1e-6
    flags = (cv2.INTER_NEAREST if on_pixels else cv2.INTER_CUBIC) | cv2.WARP_INVERSE_MAP
    cv2.warpAffine(smooth, to_crop, size, flags=flags, borderMode=cv2.BORDER_REPLICATE).clip(0, 1, out=tile)


def _low_pass(step: float, level: int) -> Array:
    """The filter to apply to `level` before taking a sample every `step` of its pixels."""
    if step < 1.001:
        return np.ones(1)
    reach = math.ceil(LANCZOS_LOBES * step) - 1
    offsets = np.arange(-reach, reach + 1) / step
    kernel = np.sinc(offsets) * np.sinc(offsets / LANCZOS_LOBES)
    if level:
        angle = 2 * math.pi * RESTORED_FREQUENCY / step
        kept = math.prod(math.cos(angle / 2 ** (halving + 2)) ** 4 for halving in range(level))
        boost = (1 / kept - 1) / (2 - 2 * math.cos(angle))
        kernel = np.convolve(kernel, [-boost, 1 + 2 * boost, -boost])
    return kernel / kernel.sum()
