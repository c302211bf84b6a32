"""Brings the nose and mouth to one skin colour and one light, so that the generator need not draw either."""

import numpy as np

from cutis.arrays import Array, Rgb

STANDARD_SKIN = np.array([0.72, 0.54, 0.46], np.float32)
DARKEST_LEVEL = 0.04
SKIN_ROWS = (0.2, 0.6)  # Shares of the window's height. The cheeks and upper lip fill most of this band.


def tone_gain(picture: Rgb) -> Array:
    """Gains of shape (width, 3) that give the skin the standard colour, and both cheeks the same light."""
    pixels = len(picture)
    top, bottom = (round(share * pixels) for share in SKIN_ROWS)
    band = np.maximum(picture[top:bottom], DARKEST_LEVEL)
    left, right = np.median(band[:, : pixels // 3]), np.median(band[:, -(pixels // 3) :])
    # The middles of the outer thirds are two thirds of the width apart.
    across = (left / right) ** np.linspace(-0.75, 0.75, pixels, dtype=np.float32)[:, None]
    return across * STANDARD_SKIN / np.median(band * across, axis=(0, 1))


def even_tone(picture: Rgb) -> Rgb:
    return np.minimum(picture * tone_gain(picture), 1)
