"""Sizes each pore from the photo itself, as a detector's mask follows a change in size only in part.

A pore of any outline is modelled as a dip of depth d, in which the area that is darker than a share p of d is

    c (-ln p)^s / Γ(1 + s)

The slant s of its walls is 0 if they are sheer, and 1 for a Gaussian. Over such a dip, the darkness to the
power k sums to c d^k / k^s, so three of these sums give c, d and s, and with them the area at p = 1/2.
"""

import math

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, unflatten
from cutis.face.view import SkinView
from cutis.features.components import Components

SLANTS = np.linspace(0, 1.4, 29)  # Only noise gives a slant outside this range.
HALF_DEPTH_SHARES = np.array([math.log(2) ** s / math.gamma(1 + s) for s in SLANTS])  # Of c.
RING_RADII, RING_POINTS = 2.3, 16  # In radii of the mask: beyond a pore's rim, and short of its neighbours.
WIDE_MASK_PX2 = (15, 40)  # Over this range of a mask's area, a second pixel of margin fades in.
LEAST_DARKNESS = 1e-4

CAMERA_BLUR_PX = 0.48  # That of a sharp photo. Its area at half depth is taken off again.
# Sampling narrows a tiny pore with sheer walls, and widens a tiny Gaussian one. Up to this area, a pore gets
# these corrections at these slants. Beyond it they fade with the cube of the area, and leave only the offset.
# These and the blur were fitted to the discs and Gaussians of benchmarks/validity/pores.py.
TINY_PX2, TINY_SLANTS, TINY_CORRECTIONS_PX2, OFFSET_PX2 = 3.51, (0.58, 1.03), (1.91, -0.55), 0.2
LEAST_SEEN_SHARE = 0.1


def pore_areas_mm2(view: SkinView, pores: Components) -> Array:
    """The area in which each of `pores` is at least half as dark as its floor, corrected for blur."""
    green = view.rgb[..., 1]
    x, y, label, weight = _with_margins(pores)
    darkness = (_skin_around(green, pores).take(label) - green[y, x]).clip(LEAST_DARKNESS, np.inf)
    seen, slant = _fit_dips(darkness, label, weight)
    tiny = np.interp(slant, TINY_SLANTS, TINY_CORRECTIONS_PX2) * np.minimum(TINY_PX2 / seen, 1) ** 3
    blur = 2 * math.pi * math.log(2) * (CAMERA_BLUR_PX * view.photo_mm_per_px / view.mm_per_px) ** 2
    return np.maximum(seen + tiny + OFFSET_PX2 - blur, LEAST_SEEN_SHARE * seen) * view.mm_per_px**2


def _with_margins(pores: Components) -> tuple[Array, Array, Array, Array]:
    """The x, y, pore and weight of each pixel in or beside a mask. Masks can end in the half-dark part."""
    outer_weight = np.interp(pores.pixels, WIDE_MASK_PX2, (0, 1))
    count = len(outer_weight)
    numbers = np.arange(1, count + 1, dtype=np.uint16 if count < 2**16 else np.float32)  # Smaller is faster.
    inner = cv2.dilate(pores.draw(numbers), SQUARE)
    outer = cv2.dilate(pores.draw(numbers * (outer_weight > 0)), SQUARE, iterations=2)
    is_inner = inner > 0
    places = np.flatnonzero(cv2.copyTo(inner, is_inner.view(np.uint8), outer) > 0)
    label = outer.take(places).astype(np.intp) - 1
    weight = np.maximum(is_inner.take(places), outer_weight.take(label))
    return *unflatten(places, inner.shape[1]), label, weight


def _skin_around(green: Array, pores: Components) -> Array:
    """The level of the skin on a ring around each pore. A median passes over the neighbours on it."""
    angles = np.linspace(0, 2 * np.pi, RING_POINTS, endpoint=False)
    rings = RING_RADII * np.sqrt(pores.pixels / np.pi)[:, None] * [[np.cos(angles)], [np.sin(angles)]]
    x, y = np.rint(pores.centres[..., None] + rings).astype(np.intp)
    levels = green[y.clip(0, green.shape[0] - 1), x.clip(0, green.shape[1] - 1)]
    return np.sort(levels, axis=1)[:, RING_POINTS // 2]


def _fit_dips(darkness: Array, label: Array, weight: Array) -> tuple[Array, Array]:
    """Each pore's area at half depth in pixels, and its slant. A first power would need all its faint rim."""
    squares = weight * darkness * darkness
    cubes = squares * darkness  # Far quicker than a power.
    logs = np.log([np.bincount(label, each) for each in (squares, cubes, cubes * darkness)])
    log_c, _, slant = np.linalg.inv([[1, k, -math.log(k)] for k in (2, 3, 4)]) @ logs
    return np.exp(log_c) * np.interp(slant, SLANTS, HALF_DEPTH_SHARES), slant
