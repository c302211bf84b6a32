"""Turned squares of a photo, which is what the face models look at."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cutis.arrays import Affine, Points


def transform(affine: Affine, points: Points) -> Points:
    return points @ affine[:, :2].T + affine[:, 2]


def compose(outer: Affine, inner: Affine) -> Affine:
    """The affine map that applies `inner` and then `outer`."""
    return outer @ np.vstack([inner, [0, 0, 1]])


def direction(start: Points, end: Points) -> float:
    """The angle in radians, clockwise from the photo's x axis, of the line from `start` to `end`."""
    return math.atan2(end[1] - start[1], end[0] - start[0])


@dataclass(frozen=True)
class Window:
    x: float
    y: float
    side: float
    angle: float = 0.0  # Radians, clockwise.
    flipped: bool = False

    def grown(self, factor: float) -> "Window":
        return replace(self, side=self.side * factor)

    def turned(self, angle: float) -> "Window":
        return replace(self, angle=self.angle + angle)

    def holds(self, other: "Window") -> bool:
        """Whether `other` is centred in this window, as a second sighting of one face is."""
        return math.hypot(self.x - other.x, self.y - other.y) < self.side / 2

    def axes(self) -> Affine:
        """From a frame that is centred on the window and turned with it, in photo pixels, to the photo."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        hand = -1 if self.flipped else 1
        return np.array([[hand * cos, -sin, self.x], [hand * sin, cos, self.y]])

    def to_photo(self, pixels: int) -> Affine:
        """From this window, drawn `pixels` wide, to the photo."""
        step = self.side / pixels
        corner = (step - self.side) / 2
        return compose(self.axes(), np.array([[step, 0, corner], [0, step, corner]]))
