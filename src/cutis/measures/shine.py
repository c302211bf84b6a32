"""Shine and gloss: the white light that the skin's surface reflects."""

import math

import numpy as np

from cutis.arrays import Array, ramp
from cutis.face.regions import cell_centres_mm
from cutis.face.view import SkinView
from cutis.features.encoding import skin_mean
from cutis.measures.cells import FALLBACK_WEIGHT, Columns, SkinMap, inner_skin
from cutis.measures.measure import Measure, Sums, ratio
from cutis.photo.colour import to_linear

SHINE_SURROUND_MM = 12.0
SHINE_RAMP = (0.1, 0.2)  # White light added, as a share of the luminance around: from none to all shine.
# Sky light also whitens skin, but broadly. An oily highlight is small, and brighter than the skin beside it.
GLOSS_SURROUND_MM = 5.0
WHITENING = 0.75  # On usual skin, white that adds 100% to green adds 135% to blue and 60% to red.
GLOSS_RIM_MM = 2.0  # At the skin's edge, grey hair passes for a highlight.
# The T-zone and the cheekbones, in mean-face millimetres. Further out is rim light, and further down stubble.
GLOSS_ACROSS_MM, GLOSS_DOWN_MM = 48.0, 40.0


def _light_and_surround(view: SkinView, surround_mm: float) -> tuple[Array, Array]:
    """Linear red, green and blue, each with one value for each pixel of skin."""
    linear = to_linear(view.rgb)
    around = skin_mean(linear, view.skin, surround_mm / view.mm_per_px)
    return view.on_skin(linear).T, view.on_skin(around).T + 1e-4


def shine_sums(skin: SkinMap) -> Columns:
    """Shading scales the skin's colour, while a highlight adds white: pixel = k * surround + white."""
    (red, _, blue), around = _light_and_surround(skin.view, SHINE_SURROUND_MM)
    shading = (red - blue) / np.maximum(around[0] - around[2], 0.1 * around[0])
    white = np.minimum(blue - shading * around[2], blue - around[2])
    return {"shine": skin.cells.add_skin(ramp(white / around[1], SHINE_RAMP))}


def highlights(view: SkinView) -> Array:
    """The light that a highlight adds at each pixel of skin, as a share of that around it, up to 1.

    It must be both brighter and whiter. Each channel has its own surround, so a colour cast cancels.
    """
    red, green, blue = np.divide(*_light_and_surround(view, GLOSS_SURROUND_MM))
    added = np.minimum(green - 1, (blue - red) / WHITENING)
    return added.clip(0, 1) * inner_skin(view, GLOSS_RIM_MM)[view.skin]


def gloss_sums(skin: SkinMap) -> Columns:
    x, y = cell_centres_mm(skin.cells.keys)
    inside = ((np.abs(x) < GLOSS_ACROSS_MM) & (y < GLOSS_DOWN_MM)) | (skin.view.landmarks is None)
    weights = np.where(inside, 1, FALLBACK_WEIGHT).astype(np.float32)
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
            "Strength of small, oily highlights, as the root mean square of the light that they add. The "
            "value for the whole face uses the forehead, nose and cheekbones.",
            "colour", ("colour", "tone"), _gloss, "lower", sums=gloss_sums),
]  # fmt: skip
