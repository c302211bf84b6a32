"""Random fields, places and sizes."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map, Points
from cutis.face.view import SkinView


def log_uniform(rng: Generator, low: float, high: float, count: int | None = None) -> Array:
    return np.exp(rng.uniform(math.log(low), math.log(high), count))


def smooth_noise(rng: Generator, view: SkinView, grain_mm: float, stretch: float = 1.0) -> Map:
    """Noise with a spread near 1, whose grains are `grain_mm` high and `stretch` times as wide."""
    width, height = view.size
    step = max(grain_mm / view.mm_per_px, 1.0)
    coarse = rng.standard_normal((int(height / step) + 3, int(width / step / stretch) + 3), np.float32)
    return cv2.resize(coarse, view.size, interpolation=cv2.INTER_CUBIC)


def skin_area_mm2(view: SkinView) -> float:
    return int(np.count_nonzero(view.skin)) * view.mm_per_px**2


def scatter(rng: Generator, view: SkinView, count: int, clustering: float = 0.0) -> Points:
    """Up to `count` places on the skin. With `clustering` near 1, most gather in a few patches."""
    on_skin = np.flatnonzero(view.skin)
    if not on_skin.size or not count:
        return np.empty((0, 2))
    places = rng.choice(on_skin, 6 * count if clustering else count)
    if clustering:
        chance = np.exp(2 * clustering * smooth_noise(rng, view, 15.0).take(places).astype(float))
        places = rng.choice(places, count, replace=False, p=chance / chance.sum())
    rows, columns = np.divmod(places, view.size[0])
    return np.column_stack([columns, rows]) + rng.uniform(-0.49, 0.49, (count, 2))
