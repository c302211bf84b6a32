"""The skin redrawn on the mean face, so that pose, expression and the shape of the face drop out."""

from functools import cache

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Points, Rgb
from cutis.face import anatomy
from cutis.face.shape import landmark_weights, mean_face
from cutis.face.skin import outlines_mask

UNWRAPPED_MM = 0.9  # Each pixel's width
WIDTH_PX, HEIGHT_PX = 160, 192
TOP_MM = -62.0  # Below most hairlines. The picture ends under the chin.
GRID_PX = 8  # About the spacing of the landmarks
SMOOTHING_MM = 0.35  # Against aliasing
MIN_WIDTH_SHARE = 0.3  # Skin that the camera sees narrower than this is edge on, or behind the nose.


@cache
def _grid_weights() -> Array:
    """From landmarks to the centres of the grid's squares, with one more square on every side."""
    x, y = ((np.arange(-1, side // GRID_PX + 1) + 0.5) * GRID_PX for side in (WIDTH_PX, HEIGHT_PX))
    places = np.dstack(np.meshgrid(x - WIDTH_PX / 2, y)) * UNWRAPPED_MM + (0, TOP_MM)
    return landmark_weights(places.reshape(-1, 2)).reshape(len(y), len(x), -1).astype(np.float32)


@cache
def _oval() -> Mask:
    """The mean face's outline. Skin beyond it shows only in a turned head, and would give the pose away."""
    points = (mean_face()[:, :2] - (0, TOP_MM)) / UNWRAPPED_MM + ((WIDTH_PX - 1) / 2, 0)
    return outlines_mask(points, (WIDTH_PX, HEIGHT_PX), [anatomy.OUTLINE]) > 0.5


def unwrap(rgb: Rgb, skin: Mask, mesh: Points) -> tuple[Rgb, Mask]:
    """The skin's colour on the mean face, and where it is known. No pixel outside `skin` has any part in it.

    `mesh` is in the pixels of `rgb`, with or without its depths. The person's left is on the right.
    """
    grid = _grid_weights() @ mesh[:, :2].astype(np.float32)
    inner = np.s_[GRID_PX:-GRID_PX, GRID_PX:-GRID_PX]
    where = cv2.resize(grid, None, fx=GRID_PX, fy=GRID_PX)[inner]
    step_px = float(np.median(np.diff(grid[..., 1], axis=0))) / GRID_PX
    sigma_px = abs(step_px) * SMOOTHING_MM / UNWRAPPED_MM
    colour, share = (
        cv2.remap(cv2.GaussianBlur(part, (0, 0), sigma_px), where, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        for part in (cv2.copyTo(rgb, skin.view(np.uint8)), skin.astype(np.float32))
    )
    widths = cv2.resize(np.gradient(grid[..., 0], axis=1), None, fx=GRID_PX, fy=GRID_PX)[inner] / GRID_PX
    known = _oval() & (share > 0.5) & (widths > MIN_WIDTH_SHARE * step_px)
    return colour / np.maximum(share, 0.5)[..., None], known
