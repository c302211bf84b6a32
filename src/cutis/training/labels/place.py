"""Converts a photo's labels to masks and lesions, in the pixels of the upright photo."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from cutis.annotations.shapes import HALF_PIXEL, MAX_PIXELS, Drawing, Shape, oval, same_aspect
from cutis.arrays import Array, Mask
from cutis.errors import PhotoError
from cutis.features.kinds import Feature, kind_of
from cutis.training.labels.classes import REGION, features_of
from cutis.training.labels.masks import read_mask
from cutis.training.metrics import LINE_TOLERANCE

# For each EXIF orientation that swaps the sides: after swapping, whether x and y are flipped.
_FLIPPED_AXES = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


@dataclass(frozen=True)
class Marks:
    """One feature in the pixels of the upright photo, as labelled or as found."""

    mask: Mask
    # For lesions: x, y, radius and score, which is 1 for a label.
    lesions: Array = field(default_factory=lambda: np.empty((0, 4)))
    within: Mask | None = None  # Where the labeller looked, if not everywhere.


def place(drawings: Sequence[Drawing], feature: Feature, photo: Path, size: tuple[int, int]) -> Marks:
    """`size` is the upright photo's width and height. Raises PhotoError if the labels do not fit it."""
    mask, within = np.zeros((2, size[1], size[0]), bool)
    lesions = [np.empty((0, 3))]
    for drawing in drawings:
        layers, found = _draw(drawing, feature, size)
        layers, found = _to_upright(layers, found, drawing, photo, size)
        mask |= layers[0]
        within |= layers[1]
        lesions.append(found)
    rows = np.vstack(lesions)
    return Marks(mask, np.column_stack([rows, np.ones(len(rows))]), within if within.any() else None)


def _bad_labels(drawing: Drawing, problem: str) -> PhotoError:
    return PhotoError("bad_labels", f"{drawing.file.name} {problem}")


def _draw(drawing: Drawing, feature: Feature, size: tuple[int, int]) -> tuple[Array, Array]:
    """The feature and the regions as two masks, and the lesions, in the frame that they were drawn in."""
    if drawing.mask:
        try:
            masks = read_mask(drawing.mask)
        except (OSError, SyntaxError) as error:
            raise _bad_labels(drawing, "cannot be read") from error
        layers = np.zeros((2, *next(iter(masks.values())).shape), bool)
        lesions = [np.empty((0, 3))]
        for name, mask in masks.items():
            if name == REGION or feature in features_of(name):
                layers[int(name == REGION)] |= mask
                if name != REGION and kind_of(feature).shape == "lesions":
                    lesions.append(blob_circles(mask))
        return layers, np.vstack(lesions)

    width, height = drawing.size or size
    if width * height > MAX_PIXELS:
        raise _bad_labels(drawing, f"gives the photo's size as {width}x{height}")
    layers, lesions = np.zeros((2, height, width), bool), [np.empty((0, 3))]
    pieces: dict[str, list[Array]] = {}
    for shape in drawing.shapes:
        if drawing.relative:
            shape = replace(shape, points=shape.points * size - HALF_PIXEL)
        _check(shape, drawing, (width, height))
        paint(shape, layers[int(shape.name == REGION)], whole_box=shape.name == REGION)
        if shape.name != REGION and kind_of(feature).shape == "lesions":
            found = pieces.setdefault(shape.lesion, []) if shape.lesion else lesions
            found.append(circles(shape, max(width, height)))
    return layers, np.vstack([*lesions, *(_as_one(np.vstack(each)) for each in pieces.values())])


def _as_one(pieces: Array) -> Array:
    """The circle with the area and the centroid of several."""
    areas = pieces[:, 2] ** 2
    return np.append(np.average(pieces[:, :2], 0, areas + np.finfo(float).eps), np.sqrt(areas.sum()))


def _check(shape: Shape, drawing: Drawing, size: tuple[int, int]) -> None:
    if (shape.bounds[0] > np.add(size, 1)).any() or (shape.bounds[1] < -1).any():
        x, y = shape.bounds.mean(0)
        raise _bad_labels(
            drawing,
            f"has a mark at {x:.0f}, {y:.0f}, outside the upright {size[0]}x{size[1]} photo: "
            "it was drawn at another size or rotation",
        )
    kind = kind_of(shape.name)
    if kind.shape == "lines" and shape.kind in ("box", "point"):
        raise _bad_labels(
            drawing, f"marks a {kind.prefix} with a {shape.kind}: draw lines, polygons or masks"
        )
    if kind.shape == "dots" and shape.kind == "point":
        raise _bad_labels(
            drawing, f"marks a {kind.prefix} with a point, which has no area: draw circles or masks"
        )


def _to_upright(
    layers: Array, lesions: Array, drawing: Drawing, photo: Path, size: tuple[int, int]
) -> tuple[Array, Array]:
    """Maps labels to the upright photo from the image that was drawn on, which may be resized or rotated."""
    drawn = layers.shape[2], layers.shape[1]
    if not same_aspect(drawn, size):
        flipped = _FLIPPED_AXES.get(_orientation(photo)) if same_aspect(drawn[::-1], size) else None
        sizes = f"is for {drawn[0]}x{drawn[1]} pixels, but the upright photo has {size[0]}x{size[1]}"
        if flipped is None:
            raise _bad_labels(drawing, sizes)
        if not drawing.size_is_sure:
            raise _bad_labels(
                drawing,
                f"{sizes}, and COCO does not say whether its shapes follow the EXIF rotation: "
                "export it as YOLO, CVAT XML or masks",
            )
        layers, lesions, drawn = layers.transpose(0, 2, 1), lesions[:, [1, 0, 2]], drawn[::-1]
        for axis in np.flatnonzero(flipped).tolist():
            layers = np.flip(layers, 2 - axis)
            lesions[:, axis] = drawn[axis] - 1 - lesions[:, axis]
    if drawn == size:
        return layers, lesions
    scale = np.divide(size, drawn)
    resized = [
        cv2.resize(layer.astype(np.uint8) * 255, size, interpolation=cv2.INTER_AREA) for layer in layers
    ]
    centres = (lesions[:, :2] + HALF_PIXEL) * scale - HALF_PIXEL
    return np.array(resized) > 127, np.column_stack([centres, lesions[:, 2] * scale.mean()])


def _orientation(photo: Path) -> int:
    try:
        with Image.open(photo) as image:
            return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except OSError:  # HEIF files, which every labelling tool shows upright.
        return 1


# A point has no size, so it gets the radius of a typical papule, as a share of the photo's longer side.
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
