"""Brings the nose and mouth to one skin colour, light and contrast, so that the generator need not draw them.

A gain alone is not enough. Shine does not darken with the skin, so the lightest sixth of a dark face is 24%
above its median, against 6% for a light face in the same studio.
"""

from dataclasses import dataclass

import numpy as np

from cutis.arrays import Array, Rgb

STANDARD_SKIN = np.array([0.72, 0.54, 0.46], np.float32)
DARKEST_LEVEL = 0.04
SKIN_ROWS = (0.2, 0.6)  # Shares of the window's height. The cheeks and upper lip fill most of this band.
SHADE_AND_SHINE = (0.15, 0.85)  # Quantiles of the lightness. A cleft is too small to move them much.
MOST_SHADE, MOST_SHINE = 0.29, 0.11  # Their log ratios to the skin in a studio's light
SHADE_EVENED = 0.5  # Shade is only partly lifted, because a cleft is dark too.
BLACK = 0.01


@dataclass(frozen=True, eq=False)
class Tone:
    """A gain for each column and channel, and then a power for the shade and another for the shine."""

    gain: Array
    shade: float
    shine: float

    def even(self, picture: Rgb) -> Rgb:
        return np.minimum(_with_contrast(picture * self.gain, self.shade, self.shine), 1)

    def undo(self, even: Rgb) -> Rgb:
        return _with_contrast(even, 1 / self.shade, 1 / self.shine) / self.gain


def _log_ratios(picture: Rgb) -> tuple[Array, Array]:
    """The log of the picture over the standard skin, as a lightness and a tint."""
    ratios = np.log(np.maximum(picture, BLACK) / STANDARD_SKIN)
    lightness = ratios @ np.full((3, 1), 1 / 3, np.float32)
    return lightness, ratios - lightness


def _with_contrast(picture: Rgb, shade: float, shine: float) -> Rgb:
    lightness, tint = _log_ratios(picture)
    lightness = shade * np.minimum(lightness, 0) + shine * np.maximum(lightness, 0)
    return STANDARD_SKIN * np.exp(lightness + shade * tint)


def _gain(picture: Rgb) -> Array:
    """Gains of shape (width, 3) that give the skin the standard colour, and both cheeks the same light."""
    pixels = len(picture)
    top, bottom = (round(share * pixels) for share in SKIN_ROWS)
    band = np.maximum(picture[top:bottom], DARKEST_LEVEL)
    left, right = np.median(band[:, : pixels // 3]), np.median(band[:, -(pixels // 3) :])
    # The middles of the outer thirds are two thirds of the width apart.
    across = (left / right) ** np.linspace(-0.75, 0.75, pixels, dtype=np.float32)[:, None]
    return across * STANDARD_SKIN / np.median(band * across, axis=(0, 1))


def find_tone(picture: Rgb) -> Tone:
    """Contrast is only ever lowered: a flatly lit face stays as it is."""
    gain, margin = _gain(picture), len(picture) // 12
    lightness, _ = _log_ratios((picture * gain)[margin:-margin, margin:-margin])
    low, high = np.quantile(lightness, SHADE_AND_SHINE).tolist()
    return Tone(
        gain, (MOST_SHADE / max(-low, MOST_SHADE)) ** SHADE_EVENED, MOST_SHINE / max(high, MOST_SHINE)
    )


def even_tone(picture: Rgb) -> Rgb:
    return find_tone(picture).even(picture)
