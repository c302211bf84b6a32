"""The connected pieces of a sparse mask, as lists of pixels, so that later work follows their area."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Points, marked


@dataclass(frozen=True)
class Components:
    x: Array
    y: Array
    piece: Array  # Of each pixel, from 0.
    _labels: Array

    @property
    def pixels(self) -> Array:
        """How many each piece has."""
        return np.bincount(self.piece)

    def at(self, points: Points) -> Array:
        """The piece under each of some marked, whole pixels."""
        return self._labels[points[:, 1], points[:, 0]] - 1

    def most(self, values: Array) -> Array:
        """Each piece's greatest of `values`, one for each pixel."""
        most = np.full(self.piece.max(initial=-1) + 1, -np.inf)
        np.maximum.at(most, self.piece, values.astype(float))
        return most

    def draw(self, values: Array) -> Array:
        """An image with each piece at its one of `values`."""
        image = np.zeros(self._labels.shape, values.dtype)
        image[self.y, self.x] = values[self.piece]
        return image


def find_components(mask: Mask) -> Components:
    x, y = marked(mask)
    labels = np.empty(mask.shape, np.int32)  # NumPy gets large arrays from the system faster than OpenCV.
    cv2.connectedComponents(mask.view(np.uint8), labels)
    return Components(x, y, labels[y, x].astype(np.intp) - 1, labels)
