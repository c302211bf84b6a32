"""The target of a network's map of lesion centres."""

import math

import numpy as np

from cutis.arrays import Array, Map


def centre_map(lesions: Array, shape: tuple[int, ...], mm_per_px: float, heights: Array | None = None) -> Map:
    """A Gaussian peak at each row of `lesions` (x, y and radius in pixels), 1 high unless given.

    Peaks widen more slowly than lesions, so that a small lesion counts for nearly as much as a large one.
    """
    peaks = np.zeros(shape, np.float32)
    heights = np.ones(len(lesions)) if heights is None else heights
    for (x, y, radius), height in zip(lesions[:, :3].tolist(), heights.tolist(), strict=True):
        sigma = 0.5 / mm_per_px + 0.2 * radius
        rows, columns = (
            np.arange(max(math.ceil(middle - 3 * sigma), 0), min(math.ceil(middle + 3 * sigma), side))
            for middle, side in zip((y, x), shape, strict=True)
        )
        if rows.size and columns.size:
            box = peaks[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            peak = height * np.exp(-((rows[:, None] - y) ** 2 + (columns - x) ** 2) / (2 * sigma**2))
            np.maximum(box, peak, out=box)
    return peaks
