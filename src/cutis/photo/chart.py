"""Finding a 24-patch colour chart in a photo, and correcting the photo by it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from cutis.arrays import Array, Points
from cutis.errors import PhotoError
from cutis.photo.chart_values import CURRENT, published_patches
from cutis.photo.colour import to_srgb
from cutis.photo.correction import Correction, fit_correction
from cutis.photo.encode import to_uint8
from cutis.photo.photo import Photo

SEARCH_PX = 1000  # OpenCV's detector works at this short side. The chart must span an eighth of it.
TILE_SHARE = 0.4  # A tile's side, as a share of the photo's short side. Tiles find small charts.
TILE_STRIDE = 0.6  # As a share of a tile. Tiles overlap enough for a small chart to lie whole in one.
ZOOM_MARGIN = 2.0  # A chart that has been found is detected again in a view this many times its size.
PATCH_PX = 16
CLIPPED = 0.99
MIN_PATCHES = 18
# The detector sometimes reports a chart where there is none. In the green channel, a false detection has a
# correlation of about 0 with the published patch colours, and a real chart has 0.98.
MIN_CORRELATION = 0.4
# Good phone photos leave a mean delta E of about 3, and under 9 on their worst patch.
MAX_ERROR = 6.0
OUTLIER_ERROR = 10.0
MAX_OUTLIERS = 3

Box = tuple[float, float, float, float]  # Left, top, width and height, from the photo's corner


def calibrate(photo: Photo, edition: str = CURRENT) -> Photo:
    """`photo` with its samples corrected by the chart in it. Raises `PhotoError` if that cannot be done."""
    photo = replace(photo, correction=None)
    refusal = PhotoError(
        "no_chart",
        "no 24-patch colour chart was found: hold it flat, whole and near the face, or leave out --chart",
    )
    for box in _search_boxes(*photo.size):
        found = _detect(photo, box)
        if found is None:
            continue
        side = ZOOM_MARGIN * float(np.ptp(found[0], axis=0).max())
        left, top = found[0].mean(axis=0) - side / 2
        corners, patches = _detect(photo, (left, top, side, side)) or found
        colours = np.array([_colour(photo, patch) for patch in patches])
        if not _is_chart(colours):
            continue
        try:
            correction, error = _fit(colours, edition)
        except PhotoError as bad_fit:
            refusal = bad_fit
            continue
        return replace(photo, correction=correction, chart_error=error, chart_corners=corners)
    raise refusal


def _search_boxes(width: int, height: int) -> Iterator[Box]:
    yield 0, 0, width, height
    side = TILE_SHARE * min(width, height)

    def starts(length: int) -> Array:
        return np.linspace(0, length - side, math.ceil((length - side) / (TILE_STRIDE * side)) + 1)

    if side >= SEARCH_PX / 4 and max(width, height) < 10 * side:
        yield from ((left, top, side, side) for top in starts(height) for left in starts(width))


def _detect(photo: Photo, box: Box) -> tuple[Points, Array] | None:
    """The chart's corners and the middle part of each patch (24, 4, 2), in the photo's pixels."""
    left, top, width, height = box
    step = max(min(width, height), max(width, height) / 3) / SEARCH_PX
    origin = np.array([left, top]) + (step - 1) / 2
    size = math.ceil(width / step), math.ceil(height / step)
    view = photo.sample(np.column_stack([step * np.eye(2), origin]), size)
    view /= np.percentile(view[::8, ::8], 99, axis=(0, 1)).clip(0.1).astype(np.float32)  # Dim or tinted light
    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)  # Without this, OpenCV 5.0 finds a chart only now and then.
    if not detector.process(cv2.cvtColor(to_uint8(view), cv2.COLOR_RGB2BGR)):
        return None
    chart = detector.getBestColorChecker()
    corners, patches = np.array(chart.getBox()), np.reshape(chart.getColorCharts(), (24, 4, 2))
    return corners * step + origin, patches * step + origin


def _colour(photo: Photo, patch: Points) -> Array:
    """The median colour of a patch, sampled in a square that fits inside it at any angle."""
    side = np.linalg.norm(patch - np.roll(patch, 1, axis=0), axis=1).min()
    step = max(side, 1) / PATCH_PX
    to_photo = np.column_stack([step * np.eye(2), patch.mean(axis=0) - step * (PATCH_PX - 1) / 2])
    return np.median(photo.sample(to_photo, (PATCH_PX, PATCH_PX)), axis=(0, 1))


def _is_chart(patches: Array) -> bool:
    seen, published = patches[:, 1], to_srgb(published_patches())[:, 1]
    return bool(np.ptp(seen) > 0 and np.corrcoef(seen, published)[0, 1] >= MIN_CORRELATION)


def _fit(patches: Array, edition: str) -> tuple[Correction, float]:
    """Fits the correction, leaving out clipped patches and a few that a finger or glare has spoiled."""
    used = (patches.max(axis=1) < CLIPPED) & (patches.min(axis=1) > 1 - CLIPPED)
    for _ in range(MAX_OUTLIERS + 1):
        if used.sum() < MIN_PATCHES:
            raise PhotoError("bad_chart", "the chart is over- or underexposed: retake in softer, white light")
        correction, errors = fit_correction(patches, used, edition)
        mean = float(errors[used].mean())
        if errors.max() <= OUTLIER_ERROR and mean <= MAX_ERROR:
            return correction, mean
        used[errors.argmax()] = False
    raise PhotoError("bad_chart", "the chart's colours do not fit: keep glare, shadows and fingers off it")
