"""Skin resampled to a fixed physical scale: what detectors and measures work on."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Mask, Points, Rgb
from cutis.face.window import transform


@dataclass(frozen=True)
class SkinView:
    """The box around the skin, upright, at `mm_per_px`."""

    rgb: Rgb
    skin: Mask
    mm_per_px: float
    photo_mm_per_px: float  # Detail finer than this is interpolated.
    to_photo: Affine  # From this view's pixels to the upright photo's.
    landmarks: Points | None = None  # MediaPipe's 468, in this view's pixels.

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.skin.shape[1], self.skin.shape[0]

    def photo_points(self, points: Points) -> Points:
        return transform(self.to_photo, points)

    def photo_mask(self, mask: Mask, photo_size: tuple[int, int]) -> Mask:
        """`mask` in the pixels of the upright photo, whose width and height are `photo_size`."""
        return cv2.warpAffine(mask.view(np.uint8) * np.uint8(255), self.to_photo, photo_size) > 127

    def from_photo(self, image: Array) -> Array:
        """A label image of the photo's size, in this view's pixels."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, self.to_photo, self.size, flags=flags)
