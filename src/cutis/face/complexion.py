"""Whether a photo's colours can be those of skin."""

import math

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.photo.colour import to_lab

# CIELAB hue in degrees. Of 500 faces in all kinds of light, 99% lie from 0 to 90. ITA is undefined below 0.
SKIN_HUES = (0.0, 100.0)
# Coloured light takes a face as far as -35. Most faces with red and blue swapped lie from -100 to -60.
TINTED_SKIN_HUES = (-40.0, 120.0)
MAX_SKIN_CHROMA = 60.0  # Skin under a tungsten lamp reaches 48.
GREY_CHROMA = 2.5  # The palest and the deepest skin in those photos have 6.
PATCH_PX = 6  # Averaging over 3 mm of the face's map removes a scanner's colour noise.
TONED_CHROMA_SPREAD = 1.1  # Colour photos of faces have 2 or more.

SWAPPED_ADVICE = "red and blue look swapped: give RGB, not OpenCV's BGR order"


def _hue_and_chroma(colour: Array) -> tuple[float, float]:
    _, a, b = to_lab(colour).tolist()
    return math.degrees(math.atan2(b, a)), math.hypot(a, b)


def is_grey(colour: Array) -> bool:
    return _hue_and_chroma(colour)[1] < GREY_CHROMA


def is_skin_colour(colour: Array, hues: tuple[float, float] = SKIN_HUES) -> bool:
    hue, chroma = _hue_and_chroma(colour)
    return hues[0] <= hue <= hues[1] and chroma <= MAX_SKIN_CHROMA


def looks_swapped(colour: Array) -> bool:
    """Whether `colour` is that of skin only when it is read as BGR."""
    return not is_skin_colour(colour, TINTED_SKIN_HUES) and is_skin_colour(colour[::-1], TINTED_SKIN_HUES)


def is_toned(lab: Array) -> bool:
    """Whether a picture of a face is a tinted grey one, such as a sepia print.

    In such a print, lightness and a gradual stain explain all the colour. Lips, eyes and hair have none of
    their own. A close-up of even skin can look the same, so it cannot be judged.
    """
    size = max(lab.shape[1] // PATCH_PX, 1), max(lab.shape[0] // PATCH_PX, 1)
    patches = cv2.resize(lab, size, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    y, x = np.indices(size[::-1]).reshape(2, -1) / max(size)
    terms = np.column_stack([np.vander(patches[:, 0] / 100, 5), x, y])
    residual = patches[:, 1:] - terms @ np.linalg.lstsq(terms, patches[:, 1:])[0]
    return float(residual.std()) < TONED_CHROMA_SPREAD
