"""Takes a photo through a poorer camera: larger pixels, softer focus, more noise, and harder compression."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Points
from cutis.face.aligned import AlignedFace
from cutis.face.window import transform
from cutis.photo.encode import jpeg_bytes
from cutis.photo.photo import Photo
from cutis.photo.resample import Pyramid, StandIn

JPEG_GRID_PX = 16  # A crop that starts on this grid is compressed in the same blocks as the whole photo.
KERNEL_REACH_PX = 24
NEGLIGIBLE_TAP = 2e-4
MARGIN_MM = 4.0  # Around the face, for the filter and the detectors' surroundings.
Jpeg = tuple[int, bool]  # The quality, and whether colour is subsampled.


@dataclass(frozen=True)
class Degradation:
    """The steps, in the order in which a camera takes them. The defaults change nothing."""

    step: float = 1.0  # The size of the new pixels, in the photo's own.
    # Pairs of a frequency, in cycles per new pixel, and the logarithm of the contrast that is left there.
    response: tuple[tuple[float, float], ...] = ()
    noise: float = 0.0  # The SD that is added to each channel, where white is 1.
    jpeg: Jpeg | None = None

    def __bool__(self) -> bool:
        return self != Degradation()

    def __call__(self, image: Array, dtype: np.dtype[np.unsignedinteger]) -> Array:
        """Applies all but `step` to an RGB image from 0 to 1, and rounds it as a file would."""
        if self.response:
            kernel = _kernel(*np.transpose(self.response))
            image = cv2.sepFilter2D(image, -1, kernel, kernel)
        if self.noise:
            image = image + np.random.default_rng(0).standard_normal(image.shape, np.float32) * self.noise
        if self.jpeg is None:
            return np.rint(image.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)
        stored = np.frombuffer(jpeg_bytes(image, *self.jpeg), np.uint8)
        return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB))


def degraded(face: AlignedFace, degradation: Degradation) -> Photo:
    """The face's photo, with samples of the face taken through `degradation`."""
    if not degradation:
        return face.photo
    height, width = face.skin.shape
    corners = transform(face.to_photo, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    margin, step = MARGIN_MM / face.mm_per_px, degradation.step
    start = np.maximum(corners.min(axis=0) - margin, 0) // JPEG_GRID_PX * JPEG_GRID_PX
    width, height = np.ceil((np.minimum(corners.max(axis=0) + margin, face.photo.size) - start) / step)
    to_photo = grid_from(start, step)
    image = Pyramid(face.photo.pixels).sample(to_photo, (int(width), int(height)))
    return replace(face.photo, stand_in=StandIn(degradation(image, face.photo.pixels.dtype), to_photo))


def grid_from(corner: Points, step: float) -> Affine:
    """The map to a photo from an unturned grid, whose pixels are `step` wide and start at `corner`."""
    return np.column_stack([step * np.eye(2), corner + (step - 1) / 2])


def _kernel(cycles_per_px: Array, log_gains: Array) -> Array:
    """A filter with that response. Between frequencies it is Gaussian, and past the last it stays level."""
    frequencies = np.fft.rfftfreq(4 * KERNEL_REACH_PX)
    response = np.exp(np.interp(frequencies**2, np.append(0, cycles_per_px**2), np.append(0, log_gains)))
    half = np.fft.irfft(response)[: KERNEL_REACH_PX + 1]
    half = half[: np.flatnonzero(np.abs(half) > NEGLIGIBLE_TAP).max() + 1]
    kernel = np.concatenate([half[:0:-1], half])
    return kernel / math.fsum(kernel)
