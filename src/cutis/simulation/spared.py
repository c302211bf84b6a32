"""What a simulation may change: bare skin, clear of the lashes, brows, hair, make-up and the face's outline.

Each margin is a pair of distances in mm: nothing changes within the first, and
an edit has its full strength beyond the second.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, marked, ramp
from cutis.face import anatomy
from cutis.face.skin import outlines_mask
from cutis.face.view import SkinView
from cutis.photo.photo import Photo
from cutis.simulation.hair import Hair, find_hair

GRID_MM = 0.3

EDGE_MM = (0.9, 2.4)  # From anything that is not skin. The mask can be a millimetre out.
GAP_MM, GAP_EDGE_MM = 2.7, (0.5, 0.9)
HAIR_MM = (0.4, 1.6)
HAIRLINE_MM = 10.0  # Further in, a fringe may be rough or shiny skin, so only wrinkles keep clear of it.
LIPS_AND_BROWS_MM = (1.5, 3.0)
LASHES_MM = (4.0, 7.0)  # Lower lashes with mascara reach 4 mm from the lid in the London set.
NOSE_WINGS, NOSE_WINGS_MM = [129, 358], (6.0, 13.0)  # Their grooves look like lines, and shape the nose.


@dataclass(frozen=True)
class Editable:
    """On the grid, 1 where an edit has its full strength, and 0 where nothing may change."""

    skin: Map
    lines: Map  # The same for wrinkles.
    fixed: Mask  # What a warp must not move.
    hair: Hair


def smooth_step(values: Array, zero_at: float, one_at: float) -> Array:
    along = ramp(values, (zero_at, one_at))
    return along * along * (3 - 2 * along)


def distance_mm(mask: Mask) -> Map:
    """From each pixel of the grid to the nearest marked one."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * GRID_MM


def find_editable(photo: Photo, view: SkinView, wrinkles: Mask) -> Editable:
    """`view` is at `GRID_MM`. `wrinkles` marks the lines in it that may be wrinkles, and not hair."""
    other = _within_frame(np.pad(~view.skin[1:-1, 1:-1], 1, constant_values=True), photo, view)
    edge_mm, points = distance_mm(other), view.landmarks
    # A narrow gap in the mask is a hair. A wide margin would leave a band of unfaded mark along it.
    is_wide = cv2.morphologyEx(other.view(np.uint8), cv2.MORPH_OPEN, np.ones((round(GAP_MM / GRID_MM),) * 2))
    skin = _clear_of(is_wide > 0, EDGE_MM) * smooth_step(edge_mm, *GAP_EDGE_MM) * view.skin
    above_brows = np.zeros_like(other)  # By 5 mm, so that the brows are not taken for the hairline.
    wings = np.zeros_like(other, np.uint8)
    if points is not None:
        for outlines, margin_mm in (
            ([anatomy.LIPS, *anatomy.BROWS], LIPS_AND_BROWS_MM),
            (anatomy.EYES, LASHES_MM),
        ):
            skin *= _clear_of(outlines_mask(points, view.size, outlines) > 0.5, margin_mm)
        skin *= _clear_of(_upper_lids(view), LIPS_AND_BROWS_MM)
        above_brows[: max(int(points[np.concatenate(anatomy.BROWS), 1].min() - 5 / GRID_MM), 0)] = True
        for place in points[NOSE_WINGS].round().astype(int).tolist():
            cv2.circle(wings, place, 0, (1,))
    hairline_mm = distance_mm(other & above_brows)
    hair = find_hair(view, wrinkles, edge_mm, hairline_mm)
    skin *= _clear_of(hair.locks | hair.fringe & (hairline_mm < HAIRLINE_MM), HAIR_MM)
    lines = skin * _clear_of(wings > 0, NOSE_WINGS_MM) * _clear_of(hair.fringe, HAIR_MM)
    return Editable(skin, lines, _within_frame(skin == 0, photo, view) | hair.plain, hair)


def _within_frame(mask: Mask, photo: Photo, view: SkinView) -> Mask:
    """`mask` without the photo's rim. Where the frame cuts the skin off, there is no outline to keep."""
    x, y = marked(mask)
    places = view.photo_points(np.column_stack([x, y]))
    to_frame_px = np.minimum(places, np.subtract(photo.size, places)).min(axis=1)
    within = np.zeros_like(mask)
    within[y, x] = to_frame_px * view.photo_mm_per_px > EDGE_MM[0]
    return within


def _clear_of(mask: Mask, margin_mm: tuple[float, float]) -> Map:
    return smooth_step(distance_mm(mask), *margin_mm)


def _upper_lids(view: SkinView) -> Mask:
    """From each eye up to its brow, where eyeshadow and the lid's crease lie."""
    assert view.landmarks is not None
    lids = np.zeros(view.skin.shape, np.uint8)
    for eye, brow in zip(anatomy.EYES, anatomy.BROWS, strict=True):
        # The brow's lower edge, without its inner end, beside which the frown lines run.
        corners = view.landmarks[[*eye, *brow[:4]]].round().astype(np.int32)
        cv2.fillConvexPoly(lids, cv2.convexHull(corners), (1,))
    return lids > 0
