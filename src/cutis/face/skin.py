"""The skin mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Map, Points
from cutis.face import anatomy
from cutis.face.window import Window
from cutis.photo.photo import Photo

PIXELS = 256


def parts_mask(points: Points, size: tuple[int, int], parts: list[list[int]]) -> Map:
    """1 inside the outlines `parts` of the landmarks `points`, with smooth edges."""
    drawn = np.zeros(size[::-1], np.uint8)
    for part in parts:
        cv2.fillPoly(drawn, [np.rint(points[part, :2] * 16).astype(np.int32)], (255,), cv2.LINE_AA, shift=4)
    return drawn / np.float32(255)
