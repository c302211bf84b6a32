"""Where on a face a line is a wrinkle, where it is a fold, and where it is neither.

Outlines are in millimetres on the left half of the mean face (see `face.shape.mean_face`). They were drawn
around the places where lines are found on young and on old faces, at rest and smiling.
"""

import math
from functools import cache

import cv2
import numpy as np

from cutis.arrays import Array, Map, Points, ramp
from cutis.face import anatomy
from cutis.face.shape import landmark_weights
from cutis.face.view import SkinView

Outline = tuple[tuple[float, float], ...]

# fmt: off
# Beyond this lie the hair, the ears and the edge of the jaw.
FACE = ((0, -70), (34, -68), (54, -50), (62, -22), (67, 0), (66, 35), (59, 66), (48, 87), (29, 102), (0, 108))
# Both lids, with their creases, lashes and eyeliner.
EYELIDS = ((12, -12), (25, -19), (45, -17), (52, -9), (51, 2), (47, 7), (40, 10), (32, 11), (22, 10), (12, 6))
# The border of the lips, and the shadow under the lower one.
MOUTH = ((0, 55), (12, 55), (24, 60), (28, 68), (24, 78), (15, 87), (0, 89))
# Above the brows, but for the frown lines between them. Wrinkles run level here, and hair falls across.
FOREHEAD = ((0, -80), (70, -80), (70, -20), (17, -20), (15, -42), (0, -44))
# Each fold's outline at rest, and in a broad smile. A smile draws the nasolabial fold out to the chin and
# creases the cheek beside it. It also pushes the cheek up against the lower lid, which folds at any age.
FOLDS = {
    "nasolabial_fold": (
        ((16, 26), (24, 28), (35, 43), (43, 58), (43, 70), (42, 78), (28, 78), (26, 62), (19, 42)),
        ((16, 26), (25, 27), (42, 42), (55, 50), (55, 78), (40, 104), (25, 100), (26, 62), (19, 42)),
    ),
    "lid_fold": (
        ((16, 2), (47, 2), (46, 6), (40, 9), (32, 10), (22, 8.5), (13, 5)),
        ((16, 2), (50, 2), (52, 13), (42, 17.5), (32, 18.5), (22, 16.5), (13, 11)),
    ),
}
# fmt: on
SMILES = (0.15, 0.6)  # The values of `Expression.smile` between which the folds widen.

NOSE = [197, 419, 437, 429, 358, 327, 2, 98, 129, 209, 217, 196, 1, 4, 5, 195, 275, 45]  # Below the bridge
NOSE_MARGIN_MM = 2.0
MIDLINE = [9, 8, 168, 6, 197, 195, 5, 4, 1, 2, 164, 0]  # From between the brows to the upper lip
NOSE_BRIDGE, MID_FOREHEAD = 168, 151
PROFILE_MM = 5.0
# The far eye's distance from the midline over the near eye's. Between these the midline becomes an edge.
TURNED = (0.55, 0.35)
# Near the outline of the skin, lines are mostly hair or the edge of the jaw. Without landmarks to say which
# part of the outline is the hairline, one margin serves all round.
RIM_MM, HAIRLINE_MM, UNPLACED_RIM_MM = 3.0, 8.0, 5.0
STEEP_DEGREES = (30.0, 50.0)  # Between these slopes, a line on the forehead turns from a wrinkle into hair.
HEADING_MM = 1.5  # A line's heading is taken over about this distance.
SOFTNESS_MM = 0.8  # Edges are soft, so that a line along one does not come and go between photos.


def line_zone(view: SkinView) -> Map:
    """1 on the skin where a line can be a wrinkle or a fold, and 0 where it is something else."""
    inside_mm = _inside_outline_mm(view)
    points = view.landmarks
    if points is None:
        return _softened((inside_mm > UNPLACED_RIM_MM).astype(np.float32), view) * view.skin
    zone = _drawn(FACE, view) * (1 - _drawn(EYELIDS, view)) * (1 - _drawn(MOUTH, view)) * (inside_mm > RIM_MM)
    upper = np.s_[: max(int(points[MID_FOREHEAD, 1]), 0)]
    zone[upper] *= inside_mm[upper] > HAIRLINE_MM

    # On a turned head the nose stands out past the far cheek, and the midline becomes an edge.
    nose = cv2.convexHull(points[NOSE].round().astype(np.int32))
    cv2.fillPoly(zone, [nose], (0,))
    cv2.polylines(zone, [nose], True, (0,), _thickness(NOSE_MARGIN_MM, view))
    right, left = (points[list(anatomy.OUTER_EYE_CORNERS), 0] - points[NOSE_BRIDGE, 0]) * (-1, 1)
    profile = np.zeros_like(zone)
    turn = float(ramp(np.array(min(right, left) / max(right, left)), TURNED))
    cv2.polylines(
        profile, [points[MIDLINE].round().astype(np.int32)], False, (turn,), _thickness(PROFILE_MM, view)
    )
    return _softened(zone * (1 - profile), view) * view.skin


def falling_hair(score: Map, view: SkinView) -> Map:
    """1 where a line of `score` runs steeply across the forehead, which hair does and wrinkles seldom do."""
    if view.landmarks is None:
        return np.zeros_like(score)
    hair = _drawn(FOREHEAD, view)
    rows = np.s_[: np.flatnonzero(hair.any(axis=1)).max(initial=0) + round(3 / view.mm_per_px)]
    right, down = np.diff(view.landmarks[list(anatomy.OUTER_EYE_CORNERS)], axis=0)[0].tolist()
    dx, dy = (cv2.Sobel(score[rows], cv2.CV_32F, order, 1 - order) for order in (1, 0))
    # The score changes across a line, so the steeper the line, the more of that change is sideways.
    sideways, total = (
        cv2.GaussianBlur(change, (0, 0), HEADING_MM / view.mm_per_px)
        for change in ((dx * right + dy * down) ** 2 / (right**2 + down**2), dx**2 + dy**2)
    )
    level, steep = (math.sin(math.radians(degrees)) ** 2 for degrees in STEEP_DEGREES)
    hair[rows] = _softened(hair[rows], view) * ramp(sideways / (total + 1e-6), (level, steep))
    return hair


def fold_zones(view: SkinView) -> dict[str, Map]:
    """For each of `FOLDS`, 1 where a line belongs to it. Folds cannot be placed without landmarks."""
    if view.landmarks is None:
        return {}
    smile = float(ramp(np.array(view.smile), SMILES))
    return {
        name: _softened(
            _filled((1 - smile) * _placed(rest, view) + smile * _placed(smiling, view), view), view
        )
        for name, (rest, smiling) in FOLDS.items()
    }


def _inside_outline_mm(view: SkinView) -> Map:
    """Each pixel's distance from the outline of the skin. The holes at the eyes and lips do not count."""
    outlines, _ = cv2.findContours(view.skin.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(view.skin.shape, np.uint8), outlines, -1, 1, cv2.FILLED)
    return cv2.distanceTransform(filled, cv2.DIST_L2, 3) * view.mm_per_px


def _drawn(outline: Outline, view: SkinView) -> Map:
    return _filled(_placed(outline, view), view)


def _placed(outline: Outline, view: SkinView) -> Points:
    """(2, corners, 2): `outline` on each half of the face, in the view's pixels."""
    assert view.landmarks is not None
    return _outline_weights(outline) @ view.landmarks


@cache
def _outline_weights(outline: Outline) -> Array:
    # Each side is cut in four, so that it bends with the face.
    corners = np.linspace(outline, np.roll(outline, -1, axis=0), 4, endpoint=False, axis=1).reshape(-1, 2)
    return np.stack([landmark_weights(corners * (side, 1)) for side in (1, -1)])


def _filled(halves: Points, view: SkinView) -> Map:
    drawn = np.zeros(view.skin.shape, np.float32)
    for corners in np.rint(halves * 16).astype(np.int32):
        cv2.fillPoly(drawn, [corners], (1,), shift=4)
    return drawn


def _softened(zone: Map, view: SkinView) -> Map:
    return cv2.GaussianBlur(zone, (0, 0), SOFTNESS_MM / view.mm_per_px)


def _thickness(reach_mm: float, view: SkinView) -> int:
    return max(round(2 * reach_mm / view.mm_per_px), 1)
