"""Tells a sharply bounded mark in the skin, such as a red patch or a birthmark, from a sticker on it."""

import cv2
import numpy as np

from cutis.arrays import SQUARE, Affine, Mask
from cutis.face.window import compose
from cutis.photo.colour import to_lab
from cutis.photo.photo import Photo

ZOOM = 4  # Pixels for each of the network's, so that the skin's grain shows
MAX_DELTA_E = 30.0
# A mark keeps the grain of the skin around it. Paper and plastic are smoother, and print is rougher.
GRAIN_RATIOS = (0.55, 1.8)
MAX_LIGHTNESS_RANGE = 30.0  # From the 10th to the 90th percentile. A mosaic over an eye spans more.
GRAIN_FLOOR = 0.02  # Of L*


def is_stain(photo: Photo, to_photo: Affine, patch: Mask, skin: Mask) -> bool:
    """Whether `patch` is skin with more blood or pigment than the `skin` around it, and the same grain.

    Both masks are in the pixels that `to_photo` maps to the photo.
    """
    around = cv2.dilate(patch.view(np.uint8), SQUARE, iterations=4)
    inside = cv2.erode(patch.view(np.uint8), SQUARE, iterations=2)
    if not inside.any() or not (skin & (around > 0)).any():
        return False
    left, top, width, height = cv2.boundingRect(around)
    to_box = np.array([[1 / ZOOM, 0, left + 0.5 / ZOOM - 0.5], [0, 1 / ZOOM, top + 0.5 / ZOOM - 0.5]])
    lab = to_lab(photo.sample(compose(to_photo, to_box), (width * ZOOM, height * ZOOM)))
    grain = np.abs(lab[..., 0] - cv2.blur(lab[..., 0], (5, 5)))

    within, beside = (
        where[top : top + height, left : left + width].repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
        for where in (inside > 0, skin & (around > 0))
    )
    if np.ptp(np.percentile(lab[within, 0], [10, 90])) > MAX_LIGHTNESS_RANGE:
        return False
    own_grain, skin_grain = (np.median(grain[where]) + GRAIN_FLOOR for where in (within, beside))
    lighter, redder, yellower = change = np.median(lab[within], axis=0) - np.median(lab[beside], axis=0)
    by_blood = lighter < 0 and redder > max(abs(yellower), 2)
    by_pigment = lighter < -3 and redder > -2 and abs(yellower) < -lighter
    same_grain = GRAIN_RATIOS[0] < own_grain / skin_grain < GRAIN_RATIOS[1]
    return bool((by_blood or by_pigment) and np.linalg.norm(change) < MAX_DELTA_E and same_grain)
