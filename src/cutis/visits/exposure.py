"""Finds the change of exposure and white balance between two photos, on parts that a product cannot change.

The hair and backdrop give it most exactly: to 0.02 stops between London's neutral and smiling photos. But a
visit can have another backdrop, so they count only where the brows or the whites of the eyes bear them out.
The brows are good to about 0.06 stops. The whites are good to 0.2, since a smile shades them.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.face import anatomy
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.quality import CLIPPED
from cutis.face.shape import fit_mean_face
from cutis.face.skin import in_frame, outlines_mask
from cutis.face.window import compose
from cutis.photo.colour import to_linear
from cutis.photo.correction import Correction
from cutis.photo.photo import Photo

# The hairs of a brow and the white of an eye, as ranges of the part's pixels from dark to bright.
BROW_HAIRS, EYE_WHITES = (0.0, 0.35), (0.85, 0.97)
BROW_WEIGHT = 0.8  # Against the whites, where the backdrop is of no use.
EVEN_SHARPNESS_MM = 0.8  # This blur comes first, since the darkest pixels of a sharper photo are darker.
DARKEST = 0.004  # Linear light. Darker things show flare and rounding more than exposure.
FEWEST_PIXELS = 20

# The surroundings of the head, in millimetres from between the eyes, less the face, ears and neck.
AROUND_LEFT_TOP_MM, AROUND_SIZE, AROUND_STEP_MM = (-150.0, -170.0), (100, 100), 3.0
HEAD_HALF_WIDTH_MM, HAIRLINE_MM = 85.0, -95.0
SAME_STOPS = 0.12  # A pixel of the surroundings agrees with the rest within this,
LEAST_AGREEING = 0.35  # and at least this share of them must.
BORNE_OUT_STOPS = 0.25
UNCHANGED_STOPS = 0.004  # Less than this moves no measure.


@dataclass(frozen=True)
class ExposureMatch:
    """In stops of red, green and blue. Above zero, the later photo is the brighter."""

    corrected: Array
    remaining: Array | None  # What the brows and eyes still show. None if there are none to judge by.
    brow_side_stops: float = np.nan  # How much more the left brow brightened than the right.


def match_exposure(baseline: AlignedFace, later: AlignedFace) -> ExposureMatch:
    none = np.zeros(3)
    (brows, whites), side = _own_parts(baseline, later)
    if baseline.photo.chart_corners is not None and later.photo.chart_corners is not None:
        return ExposureMatch(none, none, side)
    known = ~np.isnan([brows[0], whites[0]])
    if not known.any():
        return ExposureMatch(none, None)
    parts = np.array([brows, whites])[known]
    stops = _surroundings(baseline, later)
    if not (np.abs(parts - stops).max(axis=1) < BORNE_OUT_STOPS).any():
        stops = np.average(parts, axis=0, weights=np.array([BROW_WEIGHT, 1 - BROW_WEIGHT])[known])
    if np.abs(stops).max() < UNCHANGED_STOPS:
        stops = none
    return ExposureMatch(stops, agreed(*(parts - stops)), side)


def agreed(*readings: Array | float) -> Array:
    """As much of a difference as all the readings of it show. It is zero if one is NaN."""
    low, high = np.array(readings).min(axis=0), np.array(readings).max(axis=0)
    return np.where(low > 0, low, np.where(high < 0, high, 0.0))


def calibrated_as(photo: Photo, other: Photo) -> Photo:
    """The photo with the other's correction by a chart, or its lack of one.

    A chart also changes contrast and saturation, which no gain can match. So it serves both or neither.
    """
    return replace(photo, correction=other.correction, chart_error=other.chart_error)


def exposed(photo: Photo, stops: Array) -> Photo:
    """The photo with each channel's light raised by `stops`, after any correction by a chart."""
    if not stops.any():
        return photo
    first = photo.correction or Correction(1.0, np.eye(3))
    return replace(photo, correction=replace(first, matrix=np.diag(2.0**stops) @ first.matrix))


def _own_parts(baseline: AlignedFace, later: AlignedFace) -> tuple[tuple[Array, Array], float]:
    """The stops by which the brows and the whites changed, and the left brow against the right."""
    then, now = _part_colours(baseline), _part_colours(later)
    stops = np.log2(now / then)
    means = np.ma.masked_invalid(stops).mean(axis=1).filled(np.nan)
    return (means[0], means[1]), float(stops[0, 1, 1] - stops[0, 0, 1])


def _part_colours(face: AlignedFace) -> Array:
    """Linear colour by part (brow, white), side (right, left) and channel. NaN where it cannot be read."""
    colours = np.full((2, 2, 3), np.nan)
    if face.mesh is None:
        return colours
    even = cv2.GaussianBlur(face.rgb, (0, 0), EVEN_SHARPNESS_MM / MAP_MM)
    size = even.shape[1], even.shape[0]
    shown = in_frame(face.photo, face.to_photo, size) == 1
    if face.covered is not None:
        shown &= ~face.covered
    for part, (outlines, shares) in enumerate([(anatomy.BROWS, BROW_HAIRS), (anatomy.EYES, EYE_WHITES)]):
        for side, outline in enumerate(outlines):
            pixels = even[(outlines_mask(face.mesh, size, [outline]) > 0.5) & shown]
            first, last = np.multiply(shares, len(pixels)).astype(int)
            chosen = pixels[np.argsort(pixels[:, 1])[first:last]]
            if len(chosen) >= FEWEST_PIXELS and chosen.max() < CLIPPED:
                colour = to_linear(chosen).mean(axis=0)
                colours[part, side] = colour if colour.min() > DARKEST else np.nan
    return colours


def _surroundings(baseline: AlignedFace, later: AlignedFace) -> Array:
    """The stops by which the hair and backdrop changed, or NaN if they are not the same in both photos."""
    stops = np.log2(_around_head(later) / _around_head(baseline))
    stops = stops[~np.isnan(stops).any(axis=-1)]
    if len(stops) >= FEWEST_PIXELS:
        agreeing = np.abs(stops - np.median(stops, axis=0)).max(axis=1) < SAME_STOPS
        if agreeing.mean() >= LEAST_AGREEING:
            return np.median(stops[agreeing], axis=0)
    return np.full(3, np.nan)


def _around_head(face: AlignedFace) -> Array:
    """A small picture in linear light. It is NaN on the face, and wherever it shows no exposure."""
    assert face.mesh is not None
    fit = fit_mean_face(face.mesh)
    from_mm = np.column_stack([np.eye(2) * AROUND_STEP_MM, AROUND_LEFT_TOP_MM])
    to_map = compose(np.column_stack([np.eye(2) * fit.px_per_mm, fit.origin[:2]]), from_mm)
    to_photo = compose(face.to_photo, to_map)
    rgb = face.photo.sample(to_photo, AROUND_SIZE)
    light = to_linear(rgb)
    x, y = (
        start + AROUND_STEP_MM * np.arange(count)
        for start, count in zip(AROUND_LEFT_TOP_MM, AROUND_SIZE, strict=True)
    )
    clear = (np.abs(x) > HEAD_HALF_WIDTH_MM) | (y[:, None] < HAIRLINE_MM)
    clear &= in_frame(face.photo, to_photo, AROUND_SIZE) == 1
    clear &= (rgb.max(axis=-1) < CLIPPED) & (light.min(axis=-1) > DARKEST)
    return np.where(clear[..., None], light, np.nan)
