"""A picture of where the nose and lips differ from their mirror image.

It follows the light as much as the shape, so it is not summed into a number.
"""

from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from cutis.arrays import Map, Mask, Rgb
from cutis.cleft.frame import PIXELS, SIDE_MM, Placement, cut, distance_outside, region, resized
from cutis.face.window import Window, transform
from cutis.photo.photo import Photo

# The midline is sought this far from where the face was placed, as a slight turn of the head moves it.
SHIFTS_MM = np.arange(-3, 3.1, 0.5)
TURNS = np.radians(np.arange(-4, 4.1, 2))
SEARCH_PIXELS = 64
LARGEST_YAW = 12.0  # Degrees. The tip of the nose then lies 4 mm off the line through the lips.
TURNED = "the head is turned too far for a mirror comparison: take the photo squarely from the front"
GRAIN_MM, LIGHT_MM = 0.8, 9.0  # Finer detail is pores and noise; coarser is light from one side.
DARK_OFFSET = 0.08  # Keeps the logarithm from magnifying noise in shadows.


@dataclass(frozen=True, eq=False)
class Asymmetry:
    window: Window  # Centred on the midline
    picture: Rgb
    difference: Map  # From the mirror image, in log colour, so 0.1 is about 10%. Zero outside the mask.
    mask: Mask


def measure_asymmetry(photo: Photo, placement: Placement) -> Asymmetry | None:
    """Compares the nose and lips with their mirror image. Returns None if the head is turned too far."""
    if placement.pose and abs(placement.pose.yaw) > LARGEST_YAW:
        return None

    def mask_of(window: Window, pixels: int) -> Mask:
        seen = distance_outside(photo.size, window, pixels) == 0
        return region("mouth", replace(placement, window=window), window, pixels) & seen & seen[:, ::-1]

    start = placement.window
    coarse = _detail(resized(cut(photo, start, PIXELS, placement.mm_per_px), SEARCH_PIXELS))
    from_photo = cv2.invertAffineTransform(start.to_photo(SEARCH_PIXELS))
    scored = mask_of(start, SEARCH_PIXELS).view(np.uint8)

    def mismatch(window: Window) -> float:
        to_start = from_photo @ np.vstack([window.to_photo(SEARCH_PIXELS), (0, 0, 1)])
        moved = cv2.warpAffine(
            coarse, to_start, coarse.shape[:2], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        return cv2.norm(moved, cv2.flip(moved, 1), cv2.NORM_L1, scored)

    centres = transform(start.axes(), np.outer(SHIFTS_MM / placement.mm_per_px, (1, 0)))
    midlines = (replace(start, x=x, y=y).turned(turn) for (x, y), turn in product(centres, TURNS))
    window = min(midlines, key=mismatch)
    picture, mask = cut(photo, window, PIXELS, placement.mm_per_px), mask_of(window, PIXELS)
    detail = _detail(picture)
    return Asymmetry(window, picture, np.abs(detail - detail[:, ::-1]).mean(axis=2) * mask, mask)


def _detail(picture: Rgb) -> Rgb:
    px_per_mm = len(picture) / SIDE_MM
    fine = np.log(cv2.GaussianBlur(picture, (0, 0), GRAIN_MM * px_per_mm) + DARK_OFFSET)
    return fine - cv2.GaussianBlur(fine, (0, 0), LIGHT_MM * px_per_mm)
