"""From a score map to a list of lesions: acne or spots."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask, Points, marked, ramp
from cutis.face.view import SkinView
from cutis.features.components import find_components
from cutis.features.detection import Detection
from cutis.features.encoding import skin_mean
from cutis.features.nearest import nearest_points
from cutis.photo.optics import optical_density, separate

PEAK_SMOOTHING_MM = 0.4  # Keeps pixel noise from moving a centre or making two of it.
SMALLEST_LESION_MM = 0.4  # Radius. A centre that was found gets at least this much mask.
MERGE_WITHIN_MM, MERGE_AMONG = 6.0, 12  # A peak is compared with its nearest neighbours only.
MERGE_ABOVE = 0.8  # Two peaks are one lesion unless the score between them dips below this share.
# Both ranges are around the threshold, in units of its distance from 0 or 1, whichever is nearer.
# Peaks in the first range add to the count in part. Wider is steadier, but lets a clear face's faint marks
# add up. Over the second range, a listed lesion's share of its area rises from none to all.
COUNT_RANGE, AREA_RANGE = (-0.35, 0.35), (-0.4, 0.75)
# In the same units: how far an adaptive threshold moves each way, and where a peak comes to count as plain.
LARGEST_SHIFT, PLAIN_RANGE = 0.25, (-0.1, 0.4)
DENSE_PER_MM2 = 4.5e-4  # About seven plain lesions on a face, from which the threshold is at its lowest.
REDNESS_SIGMAS_MM = (0.7, 4.0)  # A lesion's core, and the skin around it.
# The network looks for relief, which soft light hides. Over this range of redness its score gains up to 30%.
VERY_RED, RED_GAIN = (0.12, 0.27), 0.3
MASK_EXTENT = 0.4  # At one half, the mask of a spot 2 mm across is a fifth too small.
RIM_MM = 1.2  # How far the soft rim of a lesion reaches beyond its mask.
SKIN_EDGE_MM = 1.2  # Area fades out at the skin's edge, which moves from photo to photo.
LEAST_AREA_SHARE = 0.05  # A listed lesion has some area, even at that edge.
SAME_MARK_MM = 1.8  # Peaks of two classes this close together are one mark.


def find_lesions(
    score: Map,
    skin: Mask,
    mm_per_px: float,
    threshold: float,
    extent: Map | None = None,
    hard: bool = False,
    rivals: Iterable[tuple[Map, float]] = (),
    redness: Map | None = None,
) -> Detection:
    """One lesion for each of the strongest peaks of `score`, each with its own piece of mask.

    Peaks near `threshold` add to the count in part, and that many of the strongest are listed, so the count
    seldom flickers. With `hard`, exactly the peaks above `threshold` are listed. `extent` scores the lesions'
    area. `rivals` holds the score map and threshold of each other class: a mark belongs only to the class
    whose score is the highest multiple of its threshold. `redness` is given for acne: it raises the score,
    and the threshold then follows `_threshold_shift`.
    """
    unit = 0 if hard else min(threshold, 1 - threshold)
    for_count, for_area = (threshold + unit * np.array(each) for each in (COUNT_RANGE, AREA_RANGE))
    lowest = for_count[0] - (redness is not None) * LARGEST_SHIFT * unit
    smooth = _smoothed(score, mm_per_px)
    peaks = _distinct_peaks(smooth, skin & (smooth > lowest), MERGE_WITHIN_MM / mm_per_px)
    for rival, its_threshold in rivals:
        nearby = cv2.dilate(_smoothed(rival, mm_per_px) * skin, _disc(SAME_MARK_MM, mm_per_px))
        peaks = peaks[_at(smooth, peaks) / threshold >= _at(nearby, peaks) / its_threshold]
    strength = _at(smooth, peaks)
    if redness is not None and not hard and len(peaks):
        strength = np.minimum(strength * (1 + RED_GAIN * ramp(_at(redness, peaks), VERY_RED)), 1)
        skin_mm2 = np.count_nonzero(skin) * mm_per_px**2
        for_count += unit * _threshold_shift((strength - threshold) / unit, skin_mm2)
    listed = np.argsort(-strength, kind="stable")[: round(np.interp(strength, for_count, (0, 1)).sum())]
    peaks, strength = peaks[listed], strength[listed]

    area = (score > threshold if extent is None else extent > MASK_EXTENT).astype(np.uint8)
    for peak in peaks.tolist():
        cv2.circle(area, peak, round(SMALLEST_LESION_MM / mm_per_px), 1, cv2.FILLED)
    mask, area_px = _share_out(area.view(bool) & skin, peaks)
    lesions = np.column_stack([_refined(smooth, peaks), np.sqrt(area_px / np.pi), strength]).astype(
        np.float32
    )
    found = Detection(score * skin, mask, lesions, redness=None if redness is None else _at(redness, peaks))
    if hard or not len(peaks):
        return found

    x, y = marked(skin & (cv2.dilate(mask.view(np.uint8), _disc(RIM_MM, mm_per_px)) > 0))
    inward = 2 * cv2.boxFilter(skin.view(np.uint8), cv2.CV_32F, _disc(SKIN_EDGE_MM, mm_per_px).shape) - 1
    weights = np.interp(strength * _at(inward, peaks), for_area, (0, 1)).clip(LEAST_AREA_SHARE)
    cover = np.zeros_like(score)
    cover[y, x] = (mask if extent is None else extent)[y, x] * weights[lesion_of(lesions, x, y)]
    return replace(found, cover=cover)


def excess_redness(view: SkinView) -> Map:
    """How much more blood each place shows than the skin around it, as optical density in green.

    Melanin and shading are separated out first, so that a brown mark or a shadow is not red.
    """
    _, blood, _ = separate(optical_density(view.rgb))
    core, surround = (skin_mean(blood, view.skin, mm / view.mm_per_px) for mm in REDNESS_SIGMAS_MM)
    return core - surround


def _threshold_shift(margins: Array, skin_mm2: float) -> float:
    """How far to raise the threshold, given how far each peak is above it.

    Any skin has some faint marks that resemble lesions. Among plain lesions a faint mark is most likely one
    more, but on otherwise clear skin it seldom is. So, as in the control of a false discovery rate, the
    threshold falls as the number of plain lesions rises.
    """
    plain_per_mm2 = ramp(margins, PLAIN_RANGE).sum() / skin_mm2
    return float(np.interp(plain_per_mm2, (0, DENSE_PER_MM2), (LARGEST_SHIFT, -LARGEST_SHIFT)))


def lesion_of(lesions: Array, x: Array, y: Array) -> Array:
    """For each pixel, the row of `lesions` whose centre is nearest."""
    if not len(x):
        return np.empty(0, int)
    return nearest_points(lesions[:, :2], np.column_stack([x, y]), 1)[0][:, 0]


def _smoothed(score: Map, mm_per_px: float) -> Map:
    return cv2.GaussianBlur(score, (0, 0), PEAK_SMOOTHING_MM / mm_per_px)


def _at(image: Map, points: Points) -> Array:
    return image[points[:, 1], points[:, 0]]


def _disc(radius_mm: float, mm_per_px: float) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_mm / mm_per_px) + 1,) * 2)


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
    # The blob's number, as a widely spaced third coordinate, keeps each pixel with a peak of its own blob.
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
