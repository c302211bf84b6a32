"""Reading and writing scattered pixels, at a cost that follows their number."""

import cv2
import numpy as np

from cutis.arrays import Array

LONGEST_SIDE_PX = 32766  # Of an image or a map in `cv2.remap`.
ROW = 4096  # So a long list of points is folded into rows.


def sample(image: Array, points: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The values at `points`, given as x + iy. Beyond the image they are its border's."""
    folded = np.zeros((len(points) // ROW + 1) * ROW, np.complex64)
    folded[: len(points)] = points
    grid = folded.view(np.float32).reshape(-1, ROW, 2)
    values = cv2.remap(image, grid, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return values.reshape(-1, *image.shape[2:])[: len(points)]


def put(image: Array, index: Array, colours: Array) -> None:
    """Sets the pixels at the flat `index`. As one item a pixel, it is several times faster than by rows."""
    pixel = f"V{image.shape[2] * image.itemsize}"
    image.view(pixel).put(index, colours.view(pixel))
