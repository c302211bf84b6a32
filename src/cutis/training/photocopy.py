"""Weak labels of pores, made as in the pore paper: a Photocopy filter, morphology, and limits on each mark.

The paper gives no numbers but the sizes of pores.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from cutis.arrays import Map, Mask
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.encoding import BLACK, skin_mean
from cutis.features.kinds import Feature

MM_PER_PX = 0.1
GRAIN_MM = 0.1  # Blurs away the sensor's noise.
SURROUND_MM = 0.6
DARKER_BY = 0.02  # As a share of the surrounding lightness. The best of four values on one labelled face.
# Pores open 0.05 to 0.5 mm, and the shadow that a photo shows is up to twice as wide.
AREA_MM2 = (0.04, 0.8)
MAX_ELONGATION = 3.0  # Longer marks are hair or fine lines.
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SQUARE = np.ones((2, 2), np.uint8)


class PhotocopyDetector:
    name = "photocopy-1"
    features = ("pores",)

    def mm_per_px(self, feature: Feature) -> float:
        return MM_PER_PX

    def detect(self, view: SkinView, features: Sequence[Feature]) -> dict[Feature, Detection]:
        darkness = photocopy(view)
        marked = cv2.morphologyEx((darkness > DARKER_BY).view(np.uint8), cv2.MORPH_CLOSE, _CROSS)
        # An even kernel has no middle, so the dilation takes the opposite anchor to the erosion's.
        marked = cv2.dilate(cv2.erode(marked, _SQUARE, anchor=(0, 0)), _SQUARE, anchor=(1, 1))
        mask = _shaped_like_pores((marked > 0) & view.skin, view.mm_per_px)
        return {"pores": Detection(darkness / (darkness + DARKER_BY), mask)}


def photocopy(view: SkinView) -> Map:
    """How much darker each skin pixel is than its surroundings. As a ratio, it suits every skin tone."""
    grey = cv2.cvtColor(view.rgb, cv2.COLOR_RGB2GRAY) + np.float32(BLACK)
    near, far = (skin_mean(grey, view.skin, mm / view.mm_per_px) for mm in (GRAIN_MM, SURROUND_MM))
    return np.maximum(1 - near / far, 0) * view.skin


def _shaped_like_pores(mask: Mask, mm_per_px: float) -> Mask:
    count, labels, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    labels = np.asarray(labels, np.int32)
    area_px = np.maximum(stats[:, cv2.CC_STAT_AREA], 1)
    rows, columns = np.nonzero(mask)
    owners = labels[rows, columns]
    x, y = columns - centres[owners, 0], rows - centres[owners, 1]
    xx, yy, xy = (np.bincount(owners, product, count) / area_px for product in (x * x, y * y, x * y))
    mean, spread = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)  # A pixel's own variance is 1/12.
    area_mm2 = area_px * mm_per_px**2
    keep = (area_mm2 >= AREA_MM2[0]) & (area_mm2 <= AREA_MM2[1])
    return mask & (keep & (mean + spread <= MAX_ELONGATION**2 * (mean - spread)))[labels]
