"""How much the network's changes count. Large ones count in full, and slight ones by how telling they are.

Maps here show the nose-and-mouth window. Changes are in units of its mean colour. The constants were chosen
on held-out faces and on FFHQ photos, with and without rendered repairs.
"""

import cv2
import numpy as np

from cutis.arrays import Map, ramp
from cutis.cleft.frame import SIDE_MM

UPPER_LIP_MM = (-16, 16, -9, 5)  # Left, right, top and bottom, from the window's centre
STREAK_MM = 1.6
SMOOTHEST_TEXTURE, TYPICAL_TEXTURE = 0.008, 0.02
# Each 0.2 more takes 0.09 SD off the gap between London's skin tones, and 0.003 off the AUC for scars.
TEXTURE_POWER = 1.6
HAIR_TEXTURE = 0.04  # One normal lip in ten has more, mostly from a moustache or from wrinkles.
HAIR_LOGITS = 5.5  # Taken off the network's logit for each factor of e beyond that
HAIR_SIZES = (0.08, 0.2)
SLIGHT_TO_LARGE = (0.1, 0.25)
SCAR_CONTRAST = 0.045  # A stronger line than this is no more likely to be a scar.
SCAR_GAIN = 6.0  # For what the scar network redraws, so that a faint scar scores about 2.
NOSTRILS_MM, NOSTRIL_SHARE = (-11.0, -5.0), 0.04  # Normal nostrils are often uneven.


def _steps_mm(pixels: int) -> Map:
    return ((np.arange(pixels, dtype=np.float32) + 0.5) / pixels - 0.5) * SIDE_MM


def lip_texture(lightness: Map) -> float:
    """The median contrast of upright streaks on the upper lip, among which a scar must stand out."""
    steps = _steps_mm(len(lightness))
    left, right, top, bottom = UPPER_LIP_MM
    smooth = cv2.GaussianBlur(lightness, (0, 0), STREAK_MM * len(lightness) / SIDE_MM, sigmaY=0.01)
    lip = np.ix_((top < steps) & (steps < bottom), (left < steps) & (steps < right))
    return max(float(np.median(np.abs(lightness - smooth)[lip])), SMOOTHEST_TEXTURE)


def hair_doubt(size: Map, texture: float) -> Map:
    """Subtracted from the logits of large changes. The network is sure enough of a cleft to outweigh it."""
    return HAIR_LOGITS * max(float(np.log(texture / HAIR_TEXTURE)), 0) * ramp(size, HAIR_SIZES)


def largeness(probability: Map, size: Map) -> Map:
    """From 0 for a slight or unlikely change, to 1 for a large one."""
    return ramp(probability * size, SLIGHT_TO_LARGE)


def heat_weights(probability: Map, size: Map, texture: float) -> Map:
    """`size` is that of the change which the network proposes, and `probability` that it is needed."""
    on_lip = NOSTRIL_SHARE + (1 - NOSTRIL_SHARE) * ramp(_steps_mm(len(size)), NOSTRILS_MM)[:, None]
    telling = np.square(probability * SCAR_CONTRAST / np.maximum(size, SCAR_CONTRAST))
    slight = telling * on_lip * (TYPICAL_TEXTURE / texture) ** TEXTURE_POWER
    return (slight ** (1 - largeness(probability, size))).astype(np.float32)
