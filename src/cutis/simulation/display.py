"""Parts of a photo as a screen shows them."""

import numpy as np

from cutis.arrays import Affine, Array, Points
from cutis.face.window import transform
from cutis.photo.encode import to_uint8
from cutis.photo.photo import Photo
from cutis.simulation.prepare import Prepared

LONGEST_PX = 2400  # A face at 0.1 mm/px, where pores show.
QUALITY = 95  # Lower, and compression changes pores about as much as the simulation does.
MARGIN = 0.08  # Around the skin, as a share of its size.


def display(prepared: Prepared, photo: Photo | None = None, longest_px: int = LONGEST_PX) -> Array:
    """The box around the skin in 8-bit sRGB, from `photo` or else from the original."""
    return crop(photo or prepared.subject.photo, *display_box(prepared), longest_px)


def display_box(prepared: Prepared) -> tuple[Points, Points]:
    """Where the box around the skin starts and stops, in the photo's pixels."""
    subject = prepared.subject
    height, width = subject.skin.shape
    corners = transform(subject.to_photo, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    margin = MARGIN * np.ptp(corners, axis=0)
    start, stop = np.clip([corners.min(axis=0) - margin, corners.max(axis=0) + margin], 0, subject.photo.size)
    return start, stop


def crop(photo: Photo, start: Points, stop: Points, longest_px: int) -> Array:
    """The box from `start` to `stop`, in 8-bit sRGB. It is reduced only if it is too long."""
    return to_uint8(photo.sample(*crop_frame(start, stop, longest_px)))


def crop_frame(start: Points, stop: Points, longest_px: int) -> tuple[Affine, tuple[int, int]]:
    """From that crop's pixels to the photo's, and its size."""
    start, stop = np.rint([start, stop])
    step = max((stop - start).max() / longest_px, 1)
    width, height = np.maximum((stop - start) // step, 1).astype(int).tolist()
    return np.column_stack([step * np.eye(2), start + (step - 1) / 2]), (width, height)
