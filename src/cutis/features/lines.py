"""From a score map to a mask of lines."""

import cv2
import numpy as np

from cutis.arrays import SQUARE, Map, Mask, ramp
from cutis.features.components import find_components
from cutis.features.detection import Detection

LINE_FOLLOWING = 0.7  # A line that passes the threshold is followed down to this share of it.
# Between these shares of the threshold a line counts in part, which nearly halves the re-shoot noise.
# Set higher, a line that fades loses both depth and share, and a fall of 10% reads as up to 18%.
LINE_RAMP = (0.2, 0.9)
SHORTEST_LINE_MM = 6.0  # Shorter marks are pores, stubble or the skin's grain.
LINE_RIM_MM = 4.0  # A line this near the outline of the skin is mostly hair, or the edge of the jaw.


def find_lines(score: Map, skin: Mask, mm_per_px: float, threshold: float, hard: bool = False) -> Detection:
    score = score * _without_rim(skin, LINE_RIM_MM / mm_per_px)
    mask = _follow(score, mm_per_px, threshold)
    if hard:
        return Detection(score, mask)
    faint, plain = (share * threshold for share in LINE_RAMP)
    shares = ramp(cv2.dilate(score, SQUARE), (faint, plain))
    return Detection(score, mask, cover=shares * _follow(score, mm_per_px, faint / LINE_FOLLOWING))


def _follow(score: Map, mm_per_px: float, threshold: float) -> Mask:
    lines = find_components(score > LINE_FOLLOWING * threshold)
    width, height = (lines.maximum(along) + lines.maximum(-along) + 1 for along in (lines.x, lines.y))
    is_long = np.hypot(width, height) * mm_per_px >= SHORTEST_LINE_MM
    return lines.draw(is_long & (lines.maximum(score[lines.y, lines.x]) > threshold))


def _without_rim(skin: Mask, rim_px: float) -> Mask:
    """`skin` less a band along its outline. The holes at the eyes and lips stay as they are."""
    outlines, _ = cv2.findContours(skin.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(skin.shape, np.uint8), outlines, -1, 1, cv2.FILLED)
    return skin & (cv2.distanceTransform(filled, cv2.DIST_L2, 3) > rim_px)
