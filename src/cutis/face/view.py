"""Skin resampled to a fixed physical scale: what detectors and measures work on."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Mask, Points, Rgb
from cutis.face.window import transform


def warp_mask(mask: Mask, to_target: Affine, size: tuple[int, int]) -> Mask:
    """`mask` in an image of `size`. Only the box that it lands in is drawn."""
    height, width = mask.shape
    corners = transform(to_target, np.array([[-1, -1], [width, -1], [-1, height], [width, height]]))
    (left, top), (right, bottom) = np.clip([corners.min(axis=0), corners.max(axis=0) + 1], 0, size).astype(
        int
    )
    drawn = np.zeros(size[::-1], bool)
    if right > left and bottom > top:
        to_box = to_target - [[0, 0, left], [0, 0, top]]
        grey = cv2.warpAffine(mask.view(np.uint8) * np.uint8(255), to_box, (right - left, bottom - top))
        drawn[top:bottom, left:right] = grey > 127
    return drawn


@dataclass(frozen=True)
class SkinView:
    """The box around the skin, upright, at `mm_per_px`."""

    rgb: Rgb
    skin: Mask
    mm_per_px: float
    photo_mm_per_px: float  # Detail finer than this is interpolated.
    to_photo: Affine  # From this view's pixels to the upright photo's.
    landmarks: Points | None = None  # MediaPipe's 468, in this view's pixels.
    smile: float = 0.0  # As in `Expression`.

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.skin.shape[1], self.skin.shape[0]

    def on_skin(self, image: Array) -> Array:
        """`image[self.skin]` for an image with channels, several times faster."""
        return image.reshape(self.skin.size, -1).compress(self.skin.ravel(), axis=0)

    def photo_points(self, points: Points) -> Points:
        return transform(self.to_photo, points)

    def photo_mask(self, mask: Mask, photo_size: tuple[int, int]) -> Mask:
        """`mask` in the pixels of the upright photo, whose width and height are `photo_size`."""
        return warp_mask(mask, self.to_photo, photo_size)

    def from_photo(self, image: Array) -> Array:
        """A label image of the photo's size, in this view's pixels."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, self.to_photo, self.size, flags=flags)
