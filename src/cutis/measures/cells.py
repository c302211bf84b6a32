"""The map of the skin, whose values are added up by the 4 mm cell that they fall in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Mask, Rgb
from cutis.face.view import SkinView

Columns = dict[str, Array]  # Sums by name, with one value for each cell.
# The weight of skin that a measure would rather leave out. It is above zero, so that a region which has no
# other skin still has a value.
FALLBACK_WEIGHT = 1e-6


def inner_skin(view: SkinView, rim_mm: float) -> Mask:
    """The skin without its rim."""
    return cv2.erode(view.skin.view(np.uint8), SQUARE, iterations=round(rim_mm / view.mm_per_px)) > 0


class Cells:
    """The cells of the map `view`, given the key of each of its pixels and, if it is known, the slope."""

    def __init__(self, view: SkinView, keys: Array, slope: Array | None = None) -> None:
        self._view = view
        self._slope = np.zeros((keys.size, 2), np.float32) if slope is None else slope.reshape(-1, 2)
        keys = keys[view.skin]
        # Neighbours mostly share a key, so only the first of each run needs sorting.
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        self.keys, of_run = np.unique(keys[starts], return_inverse=True)
        self._of_skin = of_run.repeat(np.diff(starts, append=len(keys)))

    def add_skin(self, values: Array | None = None) -> Array:
        """Each cell's sum of `values`, one for each skin pixel of the map. None counts the pixels."""
        return self._add(self._of_skin, values)

    def add_at(self, view: SkinView, x: Array, y: Array, values: Array | None = None) -> Array:
        """Each cell's sum of `values` at points of any view. None counts the points."""
        return self.adder(view, x, y)(values)

    def adder(self, view: SkinView, x: Array, y: Array) -> Callable[[Array | None], Array]:
        """`add_at` for many values at the same points."""
        return partial(self._add, self._at(view, x, y))

    def keys_at(self, view: SkinView, x: Array, y: Array) -> Array:
        return self.keys[self._at(view, x, y)]

    def slope_at(self, view: SkinView, x: Array, y: Array) -> Array:
        """(2, points): how fast the skin recedes to the right, and downwards."""
        return self._slope.take(self._places(view, x, y), axis=0).T

    def stretch_at(self, view: SkinView, x: Array, y: Array) -> Array:
        """Area on the face's surface over area as the camera sees it, at points of any view."""
        return _stretch(self.slope_at(view, x, y))

    def skin_stretch(self) -> Array:
        """The same for each skin pixel of the map."""
        return _stretch(self._view.on_skin(self._slope).T)

    def _add(self, cells: Array, values: Array | None) -> Array:
        return np.bincount(cells, values, len(self.keys)).astype(np.float32)

    def _at(self, view: SkinView, x: Array, y: Array) -> Array:
        return self._nearest.take(self._places(view, x, y))

    def _places(self, view: SkinView, x: Array, y: Array) -> Array:
        """Indices into the flattened map."""
        step = view.mm_per_px / self._view.mm_per_px
        width, height = self._view.size
        rows, columns = ((y + 0.5) * step).astype(int), ((x + 0.5) * step).astype(int)
        return rows.clip(0, height - 1) * width + columns.clip(0, width - 1)

    @cached_property
    def _nearest(self) -> Array:
        """The cell of the nearest skin pixel, because a finer view's skin reaches a little past the map's."""
        off_skin = (~self._view.skin).view(np.uint8)
        _, numbers = cv2.distanceTransformWithLabels(off_skin, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL)
        # OpenCV numbers the skin pixels from 1, row by row.
        return self._of_skin.take(numbers.astype(int) - 1)


def _stretch(slope: Array) -> Array:
    return np.sqrt(1 + slope[0] ** 2 + slope[1] ** 2)


@dataclass(frozen=True)
class SkinMap:
    """The skin at the map's scale: the input of every function that tallies sums without a detector."""

    view: SkinView
    lab: Array  # The whole view in CIELAB.
    labels: Array  # Each pixel's index into `REGIONS`.
    cells: Cells
    parallel: Rgb | None = None  # The same view under parallel polarisers, if `view` is cross-polarised.
    uv: Rgb | None = None  # The same view under UV light.

    @cached_property
    def area_sums(self) -> Columns:
        stretch, add = self.cells.skin_stretch(), self.cells.add_skin
        return {
            "pixels": add(),
            "area_mm2": add(stretch) * self.view.mm_per_px**2,
            "facing": add(1 / stretch),
        }
