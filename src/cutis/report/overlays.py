"""Transparent pictures to lay over a photo: marks, regions, and maps of redness and pigment."""

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.features.encoding import skin_mean
from cutis.features.kinds import Colour
from cutis.photo.optics import optical_density, separate

MAP_GRAIN_MM = 0.7
MAP_RANGE = 0.12  # Optical density either side of the face's median
REDNESS_RAMP = ((255, 255, 255), (250, 205, 195), (165, 0, 30))
PIGMENT_RAMP = ((255, 255, 255), (228, 200, 160), (70, 35, 5))


def tint(mask: Mask, colour: Colour, opacity: float = 1.0) -> Array:
    """RGBA"""
    return np.array([(*colour, 0), (*colour, round(255 * opacity))], np.uint8).take(
        mask.view(np.uint8), axis=0
    )


def edges(labels: Array) -> Mask:
    return cv2.morphologyEx(labels.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0


def pigment_maps(picture: Array, skin: Mask, mm_per_px: float) -> tuple[Array, Array]:
    """RGBA maps of haemoglobin and melanin, against the median of this skin."""
    melanin, haemoglobin, _ = separate(optical_density(picture / np.float32(255)))

    def draw(amount: Map, ramp: tuple[Colour, ...]) -> Array:
        smooth = skin_mean(amount, skin, MAP_GRAIN_MM / mm_per_px)
        level = (smooth - np.median(smooth[skin])) / MAP_RANGE
        channels = [np.interp(level, (-1, 0, 2), channel) for channel in zip(*ramp, strict=True)]
        return (np.dstack([*channels, np.full(skin.shape, 255)]) * skin[..., None]).astype(np.uint8)

    return draw(haemoglobin, REDNESS_RAMP), draw(melanin, PIGMENT_RAMP)
