"""A user's own regions and exclusions, as outlines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Points

EXCLUDED = ""  # The name of an outline whose skin is not measured
# A front view shortens the side of a cheek about threefold, and so does the mean face.
FINEST_MM, MOST_PIXELS = 0.125, 2048
SUBPIXEL_BITS = 4

Ring = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Outline:
    name: str
    rings: tuple[Ring, ...]  # A ring within another is a hole.


@dataclass(frozen=True)
class Drawn:
    """Outlines in a face's own millimetres: those of the mean face, if it has landmarks."""

    outlines: tuple[Outline, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The regions to measure. Outlines of one name are one region, and regions may overlap."""
        return tuple(sorted({each.name for each in self.outlines} - {EXCLUDED}))

    @classmethod
    def joined(cls, parts: Iterable["Drawn"]) -> "Drawn":
        return cls(tuple(dict.fromkeys(outline for part in parts for outline in part.outlines)))

    def moved(self, move: Callable[[Points], Points]) -> "Drawn":
        return Drawn(
            tuple(
                Outline(each.name, tuple(as_ring(move(np.array(ring))) for ring in each.rings))
                for each in self.outlines
            )
        )

    def inside(self, name: str, face_mm: Array) -> Mask:
        """Which pixels of `face_mm`, an image of coordinates, lie in an outline called `name`."""
        found = np.zeros(face_mm.shape[:2], bool)
        for rings in ([*map(np.array, each.rings)] for each in self.outlines if each.name == name):
            corner, extent = np.vstack(rings).min(axis=0), np.ptp(np.vstack(rings), axis=0)
            step = max(FINEST_MM, extent.max() / MOST_PIXELS)
            canvas = np.zeros(np.ceil(extent[::-1] / step).astype(int) + 1, np.uint8)
            fixed_point = [
                np.rint((ring - corner) / step * 2**SUBPIXEL_BITS).astype(np.int32) for ring in rings
            ]
            cv2.fillPoly(canvas, fixed_point, (1,), shift=SUBPIXEL_BITS)
            places = ((face_mm - corner) / step).astype(np.float32)
            found |= cv2.remap(canvas, places, None, cv2.INTER_NEAREST) > 0  # type: ignore[call-overload]
        return found


def as_ring(points: Points) -> Ring:
    return tuple((x, y) for x, y in points.astype(float).round(2).tolist())
