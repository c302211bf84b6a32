"""What a normaliser returns: a picture of the face, and the same face as it would normally look."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from cutis.arrays import Array, Rgb
from cutis.cleft.frame import Placement
from cutis.face.window import Window
from cutis.photo.photo import Photo

PIXELS = 192  # Of the nose-and-mouth window. At 0.4 mm each, the thinnest erosion has room to act.


@dataclass(frozen=True, eq=False)
class NormalisedPair:
    placement: Placement
    window: Window  # What the pictures show: the nose and mouth, or the whole of FFHQ's frame.
    original: Rgb
    normalised: Rgb
    unadapted: Rgb | None = None  # StyleGAN2's projection, before the generator was adapted.

    @property
    def pixels(self) -> int:
        return len(self.original)

    @property
    def mm_per_px(self) -> float:
        return self.window.side * self.placement.mm_per_px / self.pixels


class Normaliser(Protocol):
    name: str  # Tells one set of weights from another.

    def __call__(self, photo: Photo, placement: Placement) -> NormalisedPair: ...


def resized(square: Array, pixels: int) -> Array:
    method = cv2.INTER_AREA if pixels < len(square) else cv2.INTER_CUBIC
    return cv2.resize(np.ascontiguousarray(square, np.float32), (pixels, pixels), interpolation=method)
