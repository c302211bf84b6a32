"""Turns shapes into pixels and lesions."""

import cv2
import numpy as np

from cutis.arrays import Array, Mask
from cutis.training.labels.shapes import Shape, oval
from cutis.training.metrics import LINE_TOLERANCE

# A click has no size, so it gets that of a common papule on a face that fills the photo.
POINT_RADIUS = 6 / 1024


def paint(shape: Shape, canvas: Mask, *, whole_box: bool = False) -> None:
    """Marks the pixels whose centres lie in `shape`. A box stands for the round lesion inside it."""
    longer_px = max(canvas.shape)
    if shape.kind == "point":
        shape = oval(shape.name, shape.points[0], POINT_RADIUS * longer_px)
    half_width = max(LINE_TOLERANCE * longer_px / 2, 0.75) if shape.kind == "line" else 0
    start = np.ceil(shape.bounds[0] - half_width).astype(int).clip(0)
    stop = np.minimum(np.floor(shape.bounds[1] + half_width).astype(int) + 1, canvas.shape[::-1])
    window = canvas[start[1] : max(stop[1], 0), start[0] : max(stop[0], 0)]
    inside = _inside(shape, start, window.shape, half_width, whole_box) if window.size else window
    window |= inside
    x, y = shape.bounds.mean(0).round().astype(int)
    if not inside.any() and 0 <= x < canvas.shape[1] and 0 <= y < canvas.shape[0]:
        canvas[y, x] = True  # A shape that is smaller than a pixel still counts.


def _inside(shape: Shape, start: Array, size: tuple[int, ...], half_width: float, whole_box: bool) -> Mask:
    points = shape.points - start
    if shape.bitmap is not None:
        x, y = (-points[0]).astype(int)
        return shape.bitmap[y : y + size[0], x : x + size[1]]
    if shape.kind == "line":
        pad = int(half_width) + 1  # So that a line just beyond the photo's edge is still drawn.
        off = np.ones((size[0] + 2 * pad, size[1] + 2 * pad), np.uint8)
        cv2.polylines(off, [(points + pad).round().astype(np.int32)], False, (0,))
        return cv2.distanceTransform(off, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[pad:-pad, pad:-pad] < half_width
    centres = np.indices(size)[::-1].reshape(2, -1).T
    if shape.kind == "polygon":
        from matplotlib.path import Path as Outline  # OpenCV would add the pixels that an edge touches.

        return Outline(points).contains_points(centres).reshape(size)
    along_axes = (centres - points[0]) @ np.linalg.pinv(points[1:] - points[0])
    order = np.inf if whole_box and shape.kind == "box" else 2
    return (np.linalg.norm(along_axes, order, axis=1) <= 1).reshape(size)


def circles(shape: Shape, longer_px: int) -> Array:
    """The lesions that `shape` stands for, as rows of x, y and the radius of a circle of equal area."""
    if shape.bitmap is not None:
        return blob_circles(shape.bitmap) + np.array([*shape.points[0], 0])
    centre, radius = shape.bounds.mean(0), POINT_RADIUS * longer_px
    if shape.kind in ("oval", "box"):
        radius = np.sqrt(abs(np.linalg.det(shape.points[1:] - shape.points[0])))
    elif shape.kind == "polygon" and (moments := cv2.moments(shape.points.astype(np.float32)))["m00"]:
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        radius = np.sqrt(moments["m00"] / np.pi)
    return np.array([[*centre, radius]])


def blob_circles(mask: Mask) -> Array:
    _, _, stats, centres = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))
    return np.column_stack([centres[1:], np.sqrt(stats[1:, cv2.CC_STAT_AREA] / np.pi)])
