"""Whether a line lies where faces have wrinkles, and runs the way that they do."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from cutis.arrays import Array, Map, Mask, Points
from cutis.face.shape import landmark_weights
from cutis.face.skin import near_outlines
from cutis.face.view import SkinView
from cutis.synthetic.lines import FAMILIES
from cutis.synthetic.shapes import curve

# A line this far from every known course, or turned this far from it, is half as likely to be a wrinkle.
ASIDE_MM = 5.0
ASKEW_DEGREES = 35.0
FAINTEST = 0.05
NOSE_WINGS = [5, 420, 429, 279, 358, 327, 2, 98, 129, 49, 209, 198]


def anatomical_fit(score: Map, view: SkinView) -> Map:
    """From 0 to 1, for each pixel of the lines in `score`. `view` must have landmarks."""
    assert view.landmarks is not None
    starts, ends = (weights @ view.landmarks for weights in _courses())
    right, down = (ends - starts).T
    known = KDTree(_place_and_heading(starts * view.mm_per_px, np.arctan2(down, right)))

    smooth = cv2.GaussianBlur(score, (0, 0), 0.5 / view.mm_per_px)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, order, 1 - order) for order in (1, 0))
    rows, columns = np.nonzero(score > FAINTEST)
    sine, cosine = (
        cv2.GaussianBlur(part, (0, 0), 1.2 / view.mm_per_px)[rows, columns]
        for part in (2 * dx * dy, dx**2 - dy**2)
    )
    heading = np.arctan2(sine, cosine) / 2 + np.pi / 2
    distance, _ = known.query(
        _place_and_heading(np.column_stack([columns, rows]) * view.mm_per_px, heading),
        distance_upper_bound=1.8,
    )
    fit = np.zeros_like(score)
    fit[rows, columns] = np.exp2(-(distance**4))
    return fit


def around(view: SkinView, outlines: list[list[int]], margin_mm: float) -> Mask:
    """What lies within `margin_mm` of the landmark `outlines`, or inside them."""
    assert view.landmarks is not None
    return near_outlines(view.landmarks, view.size, outlines, margin_mm / view.mm_per_px) > 0.5


def _place_and_heading(places_mm: Points, heading: Array) -> Array:
    """Coordinates in which `ASIDE_MM` and `ASKEW_DEGREES` are each a distance of 1."""
    chord = 2 * np.sin(np.radians(ASKEW_DEGREES))
    return np.column_stack([places_mm / ASIDE_MM, np.cos(2 * heading) / chord, np.sin(2 * heading) / chord])


@cache
def _courses() -> tuple[Array, Array]:
    """Landmark weights for the starts and the ends of short steps along every family's lines."""
    paths = [
        curve(family.knots(between) * (side, 1))[::3]
        for family in FAMILIES.values()
        for between in np.linspace(0, 1, 7)
        for side in (-1, 1)
    ]
    starts, ends = np.vstack([path[:-1] for path in paths]), np.vstack([path[1:] for path in paths])
    return landmark_weights(starts), landmark_weights(ends)
