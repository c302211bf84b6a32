"""The connected components of a sparse mask, as lists of pixels, so that later work follows their area."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Points, unflatten


@dataclass(frozen=True)
class Components:
    x: Array
    y: Array
    label: Array  # The component of each marked pixel, numbered from 0.
    _places: Array  # Each marked pixel's index into the flattened image, in rising order.
    _shape: tuple[int, ...]

    @cached_property
    def pixels(self) -> Array:
        """The area of each component."""
        return np.bincount(self.label)

    @cached_property
    def centres(self) -> Array:
        """The centroid of each component, as a row of x and a row of y."""
        return np.array([np.bincount(self.label, along) for along in (self.x, self.y)]) / self.pixels

    @property
    def spans(self) -> Array:
        """The diagonal of the box around each component, in pixels."""
        width, height = (self.maximum(along) + self.maximum(-along) + 1 for along in (self.x, self.y))
        return np.hypot(width, height)

    def at(self, points: Points) -> Array:
        """The component under each point. The points must be whole pixels that are marked."""
        return self.label[np.searchsorted(self._places, points[:, 1] * self._shape[1] + points[:, 0])]

    def only(self, chosen: Mask) -> "Components":
        """The `chosen` components, numbered again in the same order."""
        kept = np.flatnonzero(chosen.take(self.label))
        x, y, label, places = (each.take(kept) for each in (self.x, self.y, self.label, self._places))
        return Components(x, y, (chosen.cumsum() - 1).take(label), places, self._shape)

    def maximum(self, values: Array) -> Array:
        """The maximum over each component of `values`, which has one entry for each marked pixel."""
        most = np.full(len(self.pixels), -np.inf)
        np.maximum.at(most, self.label, values.astype(float))
        return most

    def draw(self, values: Array) -> Array:
        """An image in which each component is filled with its entry of `values`."""
        image = np.zeros(self._shape, values.dtype)
        image.ravel()[self._places] = values.take(self.label)
        return image


def find_components(mask: Mask) -> Components:
    places = np.flatnonzero(mask)
    labels = np.empty(mask.shape, np.int32)  # NumPy gets large arrays from the system faster than OpenCV.
    cv2.connectedComponents(mask.view(np.uint8), labels)
    label = labels.take(places).astype(np.intp) - 1
    return Components(*unflatten(places, mask.shape[1]), label, places, mask.shape)
