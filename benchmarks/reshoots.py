"""Simulated re-shoots of a photo, for the benchmarks of steadiness."""

import cv2
import numpy as np

from cutis.photo.colour import to_linear, to_srgb
from cutis.photo.encode import jpeg_bytes


def reshoot(pixels, rng):
    """A JPEG of `pixels` shifted, rolled by up to 5°, scaled by up to 15%, exposed by up to a third of a
    stop, with sensor noise, at quality 85 to 95; and the factor that it was enlarged by."""
    height, width = pixels.shape[:2]
    zoom = rng.uniform(0.85, 1.15)
    move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-5, 5), zoom)
    # The frame grows with the picture, so that no skin leaves it.
    move[:, 2] += np.array([width, height]) * ((zoom - 1) / 2 + rng.uniform(-0.01, 0.01, 2))
    size = round(width * zoom), round(height * zoom)
    moved = cv2.warpAffine(pixels, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    exposed = to_srgb(to_linear(moved / np.float32(255)) * 2 ** rng.uniform(-1 / 3, 1 / 3))
    noisy = exposed + rng.standard_normal(exposed.shape, np.float32) * rng.uniform(0.5, 1.5) / 255
    return jpeg_bytes(noisy, int(rng.integers(85, 96))), zoom
