"""From a score map to a mask of lines."""

import cv2
import numpy as np

from cutis.arrays import SQUARE, Map, Mask, ramp
from cutis.face.view import SkinView
from cutis.features.components import find_components
from cutis.features.detection import Detection
from cutis.features.line_zones import falling_hair, fold_zones, line_zone

LINE_FOLLOWING = 0.7  # A line that passes the threshold is followed down to this share of it.
# Between these shares of the threshold a line counts in part, which nearly halves the re-shoot noise.
# Set higher, a line that fades loses both depth and share, and a fall of 10% reads as up to 18%.
LINE_RAMP = (0.1, 1.0)
SHORTEST_LINE_MM = 6.0  # Shorter marks are pores, stubble or the skin's grain.
LENGTH_RAMP_MM = (0.0, 8.0)  # With its faint ends, a line counts in part between these lengths.
SMOOTHING_MM = 0.3
RIDGE_MM, RIDGE_SHARE = 1.2, 0.9  # A line must stand out from the score around it, so close lines stay apart.
LEAST_ZONE = 0.05


def find_lines(score: Map, view: SkinView, threshold: float, hard: bool = False) -> Detection:
    """Marks wrinkles and folds. Hair, and lines on the eyelids, nose and edges of the face are dropped."""
    zone = line_zone(view) * (1 - falling_hair(score, view))
    mask = _follow(score * (zone > 0.5), view.mm_per_px, threshold)
    cover = None if hard else _cover(score, zone, view.mm_per_px, threshold)
    return Detection(score * zone, mask, cover=cover, folds=fold_zones(view))


def _follow(score: Map, mm_per_px: float, threshold: float) -> Mask:
    lines = find_components(score > LINE_FOLLOWING * threshold)
    is_long = lines.spans * mm_per_px >= SHORTEST_LINE_MM
    return lines.draw(is_long & (lines.maximum(score[lines.y, lines.x]) > threshold))


def _cover(score: Map, zone: Map, mm_per_px: float, threshold: float) -> Map:
    """How much of each pixel counts. Nothing here is a sharp cut, which noise could flip."""
    smooth = cv2.GaussianBlur(score, (0, 0), SMOOTHING_MM / mm_per_px)
    faint, plain = (share * threshold for share in LINE_RAMP)
    floor = RIDGE_SHARE * cv2.GaussianBlur(smooth, (0, 0), RIDGE_MM / mm_per_px)
    lines = find_components((smooth > np.maximum(floor, faint)) & (zone > LEAST_ZONE))
    by_length = lines.draw(ramp(lines.spans * mm_per_px, LENGTH_RAMP_MM).astype(np.float32))
    return ramp(cv2.dilate(smooth, SQUARE), (faint, plain)) * by_length * zone
