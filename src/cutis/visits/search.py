"""First guesses at where a patch of skin lies on a whole face, by trying every place, size and slight turn.

A whole face's pattern is too coarse to give a small patch many keypoints. This is slower, but needs none.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from cutis.arrays import Array, Points
from cutis.face.aligned import MAP_MM
from cutis.face.picture import Picture
from cutis.face.window import transform

WINDOW_PX = 40
# The steps move the window's edge by about a pixel either way, which its correlation survives.
DEGREES = (-16, -8, 0, 8, 16)
PATCH_SIDES_MM = 25 * 1.1 ** np.arange(18)  # Of a square with the area of the patch's skin
WINDOWS, MOST_GUESSES = 2, 4


def searched_guesses(patch: Picture, face: Picture) -> Iterator[tuple[Points, Points]]:
    """Points in `patch` and where they may lie in `face`, which is at the map's scale, the best first."""
    if (side_px := math.sqrt(np.count_nonzero(patch.skin))) < WINDOW_PX:
        return
    shape = [cv2.getOptimalDFTSize(max(length, WINDOW_PX)) for length in face.skin.shape]
    spectrum = _spectrum(face.detail(), shape)
    centres = _centres(patch.skin)
    corners = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]]) * (WINDOW_PX - 1)
    found = []
    for side_mm in PATCH_SIDES_MM:
        zoom = side_mm / MAP_MM / side_px
        detail = patch.resized(zoom).detail()
        for centre in (centres + 0.5) * zoom - 0.5:
            for degrees in DEGREES:
                to_window = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
                to_window[:, 2] += (WINDOW_PX - 1) / 2 - centre
                window = cv2.warpAffine(detail, to_window, (WINDOW_PX, WINDOW_PX))
                product = cv2.mulSpectrums(spectrum, _spectrum(window, shape), 0, conjB=True)
                surface = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT)
                _, peak, _, place = cv2.minMaxLoc(surface)
                here = (transform(cv2.invertAffineTransform(to_window), corners) + 0.5) / zoom - 0.5
                # A smooth window correlates well by chance, so each peak is judged by its own surface.
                found.append((peak / (cv2.norm(surface) + 1e-9), here, corners + place))
    for _, here, there in sorted(found, key=lambda each: -each[0])[:MOST_GUESSES]:
        yield here, there


def _spectrum(image: Array, shape: list[int]) -> Array:
    padded = np.zeros(shape, np.float32)
    padded[: image.shape[0], : image.shape[1]] = image
    return cv2.dft(padded, nonzeroRows=len(image))


def _centres(skin: Array) -> Points:
    """Places deep inside the skin, and apart from each other."""
    free, centres = np.pad(skin, 1).astype(np.uint8), []
    for _ in range(WINDOWS):
        _, depth, _, place = cv2.minMaxLoc(cv2.distanceTransform(free, cv2.DIST_L2, 3))
        cv2.circle(free, place, round(depth / 4), (0,), cv2.FILLED)
        centres.append(place)
    return np.array(centres) - 1.0
