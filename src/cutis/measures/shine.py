"""Shine and gloss: the white light that the skin's surface reflects."""

import math

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, ramp
from cutis.face.regions import cell_centres_mm
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.measure import Measure, Sums, ratio
from cutis.photo.colour import to_linear

SHINE_SURROUND_MM = 12.0
SHINE_RAMP = (0.1, 0.2)  # White light added, as a share of the luminance around: from none to all shine.
# Sky light also whitens skin, but broadly. An oily highlight is small, and brighter than the skin beside it.
GLOSS_SURROUND_MM = 5.0
GLOSS_RIM_MM = 2.0  # At the skin's edge, grey hair passes for a highlight.
# The T-zone and the cheekbones, in mean-face millimetres. Further out is rim light, and further down stubble.
GLOSS_ACROSS_MM, GLOSS_DOWN_MM = 48.0, 40.0
OUTER_WEIGHT = 1e-6  # Above zero, so that a region outside that zone has its plain value.


def _added_white(view: SkinView, surround_mm: float) -> tuple[Array, Array]:
    """For each pixel of skin, the white and the green light added, as shares of the green around it.

    Shading scales the skin's colour, while a highlight adds white: pixel = k * surround + white.
    """
    linear = to_linear(view.rgb)
    red, green, blue = view.on_skin(linear).T
    around = view.on_skin(skin_mean(linear, view.skin, surround_mm / view.mm_per_px)).T + 1e-4
    shading = (red - blue) / np.maximum(around[0] - around[2], 0.1 * around[0])
    white = np.minimum(blue - shading * around[2], blue - around[2])
    return white / around[1], green / around[1] - 1


def highlights(view: SkinView) -> Array:
    """The strength of the highlight at each pixel of skin, from 0 to 1."""
    inner = cv2.erode(view.skin.view(np.uint8), SQUARE, iterations=round(GLOSS_RIM_MM / view.mm_per_px))
    return np.minimum(*_added_white(view, GLOSS_SURROUND_MM)).clip(0, 1) * inner[view.skin]


def shine_sums(skin: SkinMap) -> Columns:
    return {"shine": skin.cells.add_skin(ramp(_added_white(skin.view, SHINE_SURROUND_MM)[0], SHINE_RAMP))}


def gloss_sums(skin: SkinMap) -> Columns:
    x, y = cell_centres_mm(skin.cells.keys)
    inside = ((np.abs(x) < GLOSS_ACROSS_MM) & (y < GLOSS_DOWN_MM)) | (skin.view.landmarks is None)
    weights = np.where(inside, 1, OUTER_WEIGHT).astype(np.float32)
    return {
        "gloss_squares": weights * skin.cells.add_skin(highlights(skin.view) ** 2),
        "gloss_pixels": weights * skin.area_sums["pixels"],
    }


def _gloss(sums: Sums) -> float:
    return 100 * math.sqrt(sums["gloss_squares"] / sums["gloss_pixels"])


MEASURES = [
    Measure("shine", "Shine", "%", "Share of the skin that shows a whitish highlight.",
            "colour", ("colour",), ratio("shine", "pixels", 100), "lower", sums=shine_sums),
    Measure("gloss", "Gloss", "%",
            "Strength of small highlights, as the root mean square of the light that they add. For the whole "
            "face it is taken on the forehead, nose and cheekbones. A broad sheen hardly counts.",
            "colour", ("colour", "tone"), _gloss, "lower", sums=gloss_sums),
]  # fmt: skip
