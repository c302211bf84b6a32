"""From score maps to detections: lesions, lines and pores."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from cutis.arrays import Array, Map, Mask, Points
from cutis.face.view import SkinView
from cutis.features.detection import Detection, Feature

PEAK_SMOOTHING_MM = 0.4  # Keeps pixel noise from moving a centre or making two of it.
SMALLEST_LESION_MM = 0.4  # Radius. A centre that was found gets at least this much mask.
MERGE_WITHIN_MM = 6.0
MERGE_ABOVE = 0.8  # Two peaks are one lesion unless the score between them dips below this share.
LINE_FOLLOWING = 0.7  # A line that passes the threshold is followed down to this share of it.
SHORTEST_LINE_MM = 6.0  # Shorter marks are pores, stubble or the skin's grain.
LINE_RIM_MM = 4.0  # A line this near the outline of the skin is mostly hair, or the edge of the jaw.
PORE_AREA_MM2 = (0.02, 2.0)  # Openings 0.16 to 1.6 mm across.
SQUARE = np.ones((3, 3), np.uint8)


def to_detection(
    feature: Feature, score: Map, view: SkinView, threshold: float, extent: Mask | None = None
) -> Detection:
    """Marks `feature` on the skin where `score` passes `threshold`.

    For acne and spots, `score` may be a map of centres, with their area given by `extent`.
    """
    if feature == "pores":
        return find_pores(score, view.skin, view.mm_per_px, threshold)
    if feature == "wrinkles":
        return find_lines(score, view.skin, view.mm_per_px, threshold)
    return find_lesions(score, view.skin, view.mm_per_px, threshold, extent)


def find_pores(score: Map, skin: Mask, mm_per_px: float, threshold: float) -> Detection:
    score = score * skin
    marked = score > threshold
    labels: Array = cv2.connectedComponents(marked.view(np.uint8))[1]
    pores = labels[marked]
    area_mm2 = np.bincount(pores)[pores] * mm_per_px**2
    marked[marked.copy()] = (area_mm2 >= PORE_AREA_MM2[0]) & (area_mm2 <= PORE_AREA_MM2[1])
    return Detection(score, marked)


def find_lines(score: Map, skin: Mask, mm_per_px: float, threshold: float) -> Detection:
    score = score * _without_rim(skin, LINE_RIM_MM / mm_per_px)
    followed = (score > LINE_FOLLOWING * threshold).view(np.uint8)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(followed)
    is_strong = np.bincount(labels[score > threshold], minlength=count) > 0
    span_mm = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) * mm_per_px
    is_line: Array = is_strong & (span_mm >= SHORTEST_LINE_MM)
    return Detection(score, is_line[np.asarray(labels, np.int32)], threshold=threshold)


def _without_rim(skin: Mask, rim_px: float) -> Mask:
    """`skin` less a band along its outline. The holes at the eyes and lips stay as they are."""
    outlines, _ = cv2.findContours(skin.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(skin.shape, np.uint8), outlines, -1, 1, cv2.FILLED)
    return skin & (cv2.distanceTransform(filled, cv2.DIST_L2, 3) > rim_px)


def find_lesions(
    score: Map, skin: Mask, mm_per_px: float, threshold: float, extent: Mask | None = None
) -> Detection:
    """One lesion for each distinct peak of `score`, and one separate piece of mask for each lesion."""
    smooth = cv2.GaussianBlur(score, (0, 0), PEAK_SMOOTHING_MM / mm_per_px)
    peaks = _distinct_peaks(smooth, skin & (smooth > threshold), MERGE_WITHIN_MM / mm_per_px)
    if not len(peaks):
        return Detection(score * skin, np.zeros_like(skin))
    area = (score > threshold if extent is None else extent).astype(np.uint8)
    for peak in peaks.tolist():
        cv2.circle(area, peak, round(SMALLEST_LESION_MM / mm_per_px), 1, cv2.FILLED)
    mask, area_px = _share_out(area * skin, peaks)
    strength = smooth[peaks[:, 1], peaks[:, 0]]
    lesions = np.column_stack([_refined(smooth, peaks), np.sqrt(area_px / np.pi), strength])
    return Detection(score * skin, mask, lesions.astype(np.float32))


def _distinct_peaks(score: Map, allowed: Mask, reach_px: float) -> Points:
    """Whole-pixel peaks, strongest first, without the lesser ones of a plateau."""
    is_top = allowed & (score >= cv2.dilate(score, SQUARE, iterations=3))
    _, labels = cv2.connectedComponents(is_top.view(np.uint8))
    # A flat top yields the one pixel that lies deepest inside it.
    depth = cv2.distanceTransform(is_top.view(np.uint8), cv2.DIST_L1, 3)
    rows, columns = np.nonzero(is_top)
    order = np.lexsort((-depth[rows, columns], -score[rows, columns]))
    order = order[np.sort(np.unique(labels[rows, columns][order], return_index=True)[1])]
    peaks = np.column_stack([columns[order], rows[order]])
    stronger, weaker = KDTree(peaks).query_pairs(reach_px, output_type="ndarray").T
    between = np.linspace(peaks[stronger], peaks[weaker], 16).round().astype(int)
    along = score[between[..., 1], between[..., 0]]
    is_adjacent = np.abs(peaks[stronger] - peaks[weaker]).max(axis=1) <= 3
    return np.delete(peaks, weaker[is_adjacent | (along.min(axis=0) > MERGE_ABOVE * along[-1])], axis=0)


def _share_out(area: Array, peaks: Points) -> tuple[Mask, Array]:
    """Divides `area` among the peaks that stand in it. Returns the mask and each peak's pixel count."""
    at_peaks = peaks[:, 1], peaks[:, 0]
    _, blobs = cv2.connectedComponents(area)
    rows, columns = np.nonzero(area)
    # The blob's number, as a far-flung third coordinate, keeps each pixel with a peak of its own blob.
    apart = float(sum(area.shape))
    tree = KDTree(np.column_stack([peaks, blobs[at_peaks] * apart]))
    owners = np.zeros(area.shape, np.float32)
    owners[rows, columns] = 1 + tree.query(np.column_stack([columns, rows, blobs[rows, columns] * apart]))[1]
    parted = (owners > 0) & (cv2.dilate(owners, SQUARE) == owners)
    count, pieces, boxes, _ = cv2.connectedComponentsWithStats(parted.view(np.uint8))
    has_peak = np.bincount(pieces[at_peaks], minlength=count) > 0
    return has_peak[pieces], boxes[pieces[at_peaks], cv2.CC_STAT_AREA]


def _refined(score: Map, peaks: Points) -> Points:
    """Each peak moved to the top of the parabola through it and its neighbours."""
    padded = np.pad(score, 1, mode="reflect")
    x, y = peaks.T + 1
    before = np.column_stack([padded[y, x - 1], padded[y - 1, x]])
    after = np.column_stack([padded[y, x + 1], padded[y + 1, x]])
    bend = np.maximum(2 * padded[y, x][:, None] - before - after, 1e-6)
    return peaks + np.clip((after - before) / (2 * bend), -0.49, 0.49)
