"""From a score map to a list of lesions: acne or spots."""

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask, Points, ramp
from cutis.features.components import find_components
from cutis.features.detection import Detection
from cutis.features.nearest import nearest_points

PEAK_SMOOTHING_MM = 0.4  # Keeps pixel noise from moving a centre or making two of it.
SMALLEST_LESION_MM = 0.4  # Radius. A centre that was found gets at least this much mask.
MERGE_WITHIN_MM, MERGE_AMONG = 6.0, 12  # The nearest peaks that one may be a shoulder of
MERGE_ABOVE = 0.8  # Two peaks are one lesion unless the score between them dips below this share.
# A lesion counts in part while its score is this near the threshold, as a share of the threshold's distance
# from 0 or 1. Wider is steadier, but lets the many faint marks of a clear face add up.
SOFT_WIDTHS = (0.4, 0.75)  # For the count, and for the area
MASK_EXTENT = 0.4  # At one half, the mask of a spot 2 mm across is a fifth too small.
DILATION_MM = 1.2  # From the slope of a centre's peak to the rim of a lesion 6 mm across
SKIN_EDGE_MM = 1.2  # Area fades out at the mask's edge, which moves from photo to photo.


def find_lesions(
    score: Map, skin: Mask, mm_per_px: float, threshold: float, extent: Map | None = None, hard: bool = False
) -> Detection:
    """One lesion for each of the strongest peaks of `score`, each with its own piece of mask.

    As many are listed as the peaks add up to, so that one near `threshold` seldom comes and goes.
    With `hard`, those above `threshold` count in full, and no others. `extent` scores their area.
    """
    reach = 0 if hard else min(threshold, 1 - threshold)
    for_count, for_area = ((threshold - each * reach, threshold + each * reach) for each in SOFT_WIDTHS)
    smooth = cv2.GaussianBlur(score, (0, 0), PEAK_SMOOTHING_MM / mm_per_px)
    peaks = _distinct_peaks(smooth, skin & (smooth > for_count[0]), MERGE_WITHIN_MM / mm_per_px)
    places, strength = _refined(smooth, peaks), smooth[peaks[:, 1], peaks[:, 0]]
    shares = np.interp(strength, for_count, (0, 1))
    count = round(shares.sum())

    area = (score > threshold if extent is None else extent > MASK_EXTENT).astype(np.uint8)
    for peak in peaks[:count].tolist():
        cv2.circle(area, peak, round(SMALLEST_LESION_MM / mm_per_px), 1, cv2.FILLED)
    mask, area_px = _share_out(area.view(bool) & skin, peaks[:count])
    lesions = np.column_stack([places[:count], np.sqrt(area_px / np.pi), strength[:count]]).astype(np.float32)
    if hard:
        return Detection(score * skin, mask, lesions)
    cover = ramp(score, for_area) if extent is None else _cover(smooth, extent, skin, mm_per_px, for_area)
    return Detection(score * skin, mask, lesions, cover * skin, np.column_stack([places, shares]))


def _cover(centres: Map, extent: Map, skin: Mask, mm_per_px: float, soft_range: tuple[float, float]) -> Map:
    """Weights the area map by the confidence of the nearest lesion centre."""
    inward = 2 * cv2.boxFilter(skin.view(np.uint8), cv2.CV_32F, _across(SKIN_EDGE_MM, mm_per_px)) - 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, _across(DILATION_MM, mm_per_px))
    return extent * cv2.dilate(ramp(centres * inward, soft_range), disc)


def _across(radius_mm: float, mm_per_px: float) -> tuple[int, int]:
    side = 2 * round(radius_mm / mm_per_px) + 1
    return side, side


def _distinct_peaks(score: Map, allowed: Mask, reach_px: float) -> Points:
    """Whole-pixel peaks, strongest first, without the lesser ones of a plateau."""
    is_top = allowed & (score >= cv2.dilate(score, SQUARE, iterations=3))
    tops = find_components(is_top)
    # A flat top yields the pixel that is nearest to its middle.
    x, y = (along - (np.bincount(tops.label, along) / tops.pixels)[tops.label] for along in (tops.x, tops.y))
    order = np.lexsort((np.hypot(x, y), -score[tops.y, tops.x]))
    order = order[np.sort(np.unique(tops.label[order], return_index=True)[1])]
    peaks = np.column_stack([tops.x[order], tops.y[order]])
    if not len(peaks):
        return peaks
    others, distances_px = nearest_points(peaks, peaks, MERGE_AMONG)
    weaker, rank = np.nonzero((others < np.arange(len(peaks))[:, None]) & (distances_px <= reach_px))
    stronger = others[weaker, rank]
    between = np.linspace(peaks[stronger], peaks[weaker], 16).round().astype(int)
    along = score[between[..., 1], between[..., 0]]
    is_adjacent = np.abs(peaks[stronger] - peaks[weaker]).max(axis=1) <= 3
    return np.delete(peaks, weaker[is_adjacent | (along.min(axis=0) > MERGE_ABOVE * along[-1])], axis=0)


def _share_out(area: Mask, peaks: Points) -> tuple[Mask, Array]:
    """Divides `area` among the peaks that stand in it. Returns the mask and each peak's pixel count."""
    if not len(peaks):
        return np.zeros(area.shape, bool), np.empty(0)
    blobs = find_components(area)
    # The blob's number, as a far-flung third coordinate, keeps each pixel with a peak of its own blob.
    apart = float(sum(area.shape))
    places = np.column_stack([blobs.x, blobs.y, blobs.label * apart])
    nearest, _ = nearest_points(np.column_stack([peaks, blobs.at(peaks) * apart]), places, 1)
    owners = np.zeros(area.shape, np.float32)
    owners[blobs.y, blobs.x] = 1 + nearest[:, 0]
    parted = find_components(area & (cv2.dilate(owners, SQUARE) == owners))
    own, pixels = parted.at(peaks), parted.pixels
    return parted.draw(np.bincount(own, minlength=len(pixels)) > 0), pixels[own]


def _refined(score: Map, peaks: Points) -> Points:
    """Each peak moved to the top of the parabola through it and its neighbours."""
    padded = np.pad(score, 1, mode="reflect")
    x, y = peaks.T + 1
    before = np.column_stack([padded[y, x - 1], padded[y - 1, x]])
    after = np.column_stack([padded[y, x + 1], padded[y + 1, x]])
    bend = np.maximum(2 * padded[y, x][:, None] - before - after, 1e-6)
    return peaks + np.clip((after - before) / (2 * bend), -0.49, 0.49)
