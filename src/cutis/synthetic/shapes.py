"""The two kinds of mark, blobs and strokes, and their shapes in pixels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from cutis.arrays import Array, Map, Points
from cutis.face.view import SkinView
from cutis.features.kinds import Feature

Each = Array | float  # A value for each mark, or one for all.

BLOB_REACH = 2.5  # In radii. A Gaussian blob is down to 1% there.
PIXEL_RADIUS = 0.45  # In pixels: what the pixel's own area adds to any mark's width.


@dataclass(frozen=True)
class Blobs:
    """Round marks. Pigments are the optical density that they add in green, at the centre."""

    feature: Feature | None  # None for what no detector should mark.
    centres: Points  # In the view's pixels.
    radius_mm: Each  # Where the mark is at half strength, which is the edge of its mask.
    melanin: Each = 0.0
    blood: Each = 0.0
    shade: Each = 0.0  # Density without colour.
    height_mm: Each = 0.0
    aspect: Each = 1.0  # Length over width, at the same area.
    angle: Each = 0.0  # Of the length, in radians.
    edge: Each = 2.0  # 2 is a Gaussian; more is flatter on top and sharper at the edge.
    ragged: Each = 0.0  # 0 is an ellipse; 0.4 is a lentigo's outline.

    def __len__(self) -> int:
        return len(self.centres)

    def each(self, name: str) -> Array:
        """The field `name`, with a value for each blob."""
        return np.full(len(self), getattr(self, name), np.float32)

    def only(self, which: Array) -> Self:
        varied = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: value[which] for name, value in varied.items() if np.ndim(value)})

    def apart(self, mm_per_px: float, radii: float) -> Self:
        """Without each blob that is nearer to an earlier one than `radii` times the sum of their radii."""
        reach_px = self.each("radius_mm") * radii / mm_per_px
        pairs = KDTree(self.centres).query_pairs(2 * reach_px.max(initial=0), output_type="ndarray")
        gaps = np.linalg.norm(self.centres[pairs[:, 0]] - self.centres[pairs[:, 1]], axis=1)
        return self.only(np.delete(np.arange(len(self)), pairs[gaps < reach_px[pairs].sum(axis=1), 1]))


@dataclass(frozen=True)
class Stroke:
    """A groove in the skin, or something thin that lies on it."""

    feature: Feature | None
    path: Points  # In the view's pixels, less than a pixel apart.
    strength: Array  # From 0 to 1 at each point of the path.
    width_mm: float  # The standard deviation of the cross-section.
    shade: float = 0.0  # Optical density added at full strength.
    depth_mm: float = 0.0
    fold: float = 0.0  # From -1 to 1: the side on which the skin overhangs, and how far.
    cover: float = 0.0  # Opacity, for hair and frames.
    colour: tuple[float, float, float] = (0.0, 0.0, 0.0)  # Of the cover, as a share of the skin's light.


def blob_pixels(blobs: Blobs, view: SkinView, blur: bool = True) -> Iterator[tuple[Array, Array, Array]]:
    """Yields, for blobs of like size: each pixel's flat index, its blob, and the strength there (0 to 1).

    With `blur`, a blob smaller than a pixel is spread out and made fainter, as a sensor would see it.
    """
    width, height = view.size
    true_radius = blobs.each("radius_mm") / view.mm_per_px
    radius = np.hypot(true_radius, PIXEL_RADIUS if blur else 0)
    stretch = np.sqrt(blobs.each("aspect"))
    reach = radius * stretch * (BLOB_REACH ** (2 / blobs.each("edge")) + blobs.each("ragged"))
    groups = np.ceil(1.4 ** np.ceil(np.log(reach) / math.log(1.4))).astype(int)
    for half in np.unique(groups).tolist():
        which = np.flatnonzero(groups == half)
        at = which[:, None, None]
        steps = np.arange(-half, half + 1)
        x, y = blobs.centres[at, 0], blobs.centres[at, 1]
        columns, rows = x.round().astype(int) + steps, y.round().astype(int) + steps[:, None]
        right, down = (columns - x).astype(np.float32), (rows - y).astype(np.float32)
        cos, sin = (turn(blobs.each("angle")[at]) / radius[at] for turn in (np.cos, np.sin))
        along, across = (right * cos + down * sin) / stretch[at], (down * cos - right * sin) * stretch[at]
        if np.any(blobs.ragged):
            # Two wavy shears, which leave the area as it was. The place stands in for a random phase.
            ragged, phase = blobs.each("ragged")[at], (x * 37 % 7).astype(np.float32)
            along = along + ragged * np.sin(2.6 * across + phase)
            across = across + ragged * np.sin(3.3 * along + 5 * phase)
        strength = np.exp2(-((along**2 + across**2) ** (blobs.each("edge")[at] / 2)))
        strength *= (true_radius[at] / radius[at]) ** 2
        seen = (strength > 0.005) & ((columns >= 0) & (columns < width)) & ((rows >= 0) & (rows < height))
        yield (rows * width + columns)[seen], np.broadcast_to(at, seen.shape)[seen], strength[seen]


def curve(knots: Points) -> Points:
    """A smooth path near `knots`, from the first to the last, in steps of under a pixel."""
    for _ in range(3):  # Chaikin's corner cutting.
        cut = np.stack([0.75 * knots[:-1] + 0.25 * knots[1:], 0.25 * knots[:-1] + 0.75 * knots[1:]], axis=1)
        knots = np.vstack([knots[:1], cut.reshape(-1, 2), knots[-1:]])
    distance = np.concatenate([[0], np.linalg.norm(np.diff(knots, axis=0), axis=1).cumsum()])
    even = np.linspace(0, distance[-1], int(distance[-1] / 0.7) + 2)
    return np.column_stack([np.interp(even, distance, axis) for axis in knots.T])


def stroke_pixels(
    path: Points, strength: Array, sigma_px: float, size: tuple[int, int]
) -> tuple[tuple[slice, slice], Map]:
    """The part of an image of `size` that a line touches, and the line's strength there."""
    margin = math.ceil(3 * sigma_px) + 1
    seen = ((path > -margin) & (path < np.add(size, margin - 2))).all(axis=1)
    if not seen.any():
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 0), np.float32)
    # Scaled so that a long straight line peaks at its strength, unless it is thinner than a pixel.
    ink = strength[seen] * math.dist(path[0], path[1]) * math.sqrt(2 * math.pi) * sigma_px
    origin = np.floor(path[seen].min(axis=0)).astype(int) - margin
    whole, part = np.divmod(path[seen] - origin, 1)
    (columns, rows), (right, down) = whole.astype(int).T, part.T
    canvas = np.zeros((rows.max() + margin + 2, columns.max() + margin + 2), np.float32)
    first = rows * canvas.shape[1] + columns
    corners = np.concatenate([first, first + 1, first + canvas.shape[1], first + canvas.shape[1] + 1])
    shares = np.concatenate([ink * a * b for a in (1 - down, down) for b in (1 - right, right)])
    np.add.at(canvas.reshape(-1), corners, shares.astype(np.float32))
    canvas = cv2.GaussianBlur(canvas, (0, 0), sigma_px, borderType=cv2.BORDER_CONSTANT)
    left, top = np.maximum(origin, 0)
    canvas = canvas[top - origin[1] : size[1] - origin[1], left - origin[0] : size[0] - origin[0]]
    return (slice(top, top + canvas.shape[0]), slice(left, left + canvas.shape[1])), canvas
