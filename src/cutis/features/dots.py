"""From a score map to a mask of small dots, such as pores."""

from functools import partial

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask, ramp
from cutis.features.components import Components, find_components
from cutis.features.detection import Detection
from cutis.threads import start

PORE_AREA_MM2 = (0.02, 2.0)  # Openings from 0.16 to 1.6 mm across.
# A pore's area counts in part while its highest score lies between these shares of the threshold.
DOUBT = (0.5, 1.5)
# Followed that far down, plain pores would run together, so each ends at this share of the score nearby.
EDGE_SHARE, NEARBY_MM = 0.4, 0.2


def find_pores(score: Map, skin: Mask, mm_per_px: float, threshold: float, hard: bool = False) -> Detection:
    """Marks the dots whose score passes `threshold`. Unless `hard`, areas near it count in part."""
    score = score * skin
    pending = None if hard else start(partial(_shares, score, mm_per_px, threshold))
    dots = find_components(score > threshold)
    is_pore = _has_pore_size(dots, mm_per_px)
    if pending is None:
        return Detection(score, dots.draw(is_pore))
    doubtful, shares = pending()
    cover = doubtful.draw(shares)
    # Of a small pore, as little as one pixel may pass the threshold.
    is_pore |= (dots.pixels * mm_per_px**2 < PORE_AREA_MM2[0]) & (dots.maximum(cover[dots.y, dots.x]) > 0)
    return Detection(
        score, dots.draw(is_pore), cover=cover, dots=(dots.only(is_pore), doubtful.only(shares > 0))
    )


def _shares(score: Map, mm_per_px: float, threshold: float) -> tuple[Components, Array]:
    """The pores, doubtful ones included, and the share of each that counts."""
    faint, plain = (share * threshold for share in DOUBT)
    nearby = cv2.dilate(score, SQUARE, iterations=round(NEARBY_MM / mm_per_px))
    pores = find_components((score > faint) & (score > EDGE_SHARE * nearby))
    shares = ramp(pores.maximum(score[pores.y, pores.x]), (faint, plain)) * _has_pore_size(pores, mm_per_px)
    return pores, shares.astype(np.float32)


def _has_pore_size(pores: Components, mm_per_px: float) -> Mask:
    area_mm2 = pores.pixels * mm_per_px**2
    return (area_mm2 >= PORE_AREA_MM2[0]) & (area_mm2 <= PORE_AREA_MM2[1])
