"""What detectors see of a view. Training and inference share these functions."""

from typing import Literal

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Rgb, log

Encoding = Literal["local_log", "rgb"]

BLACK = 0.055  # The offset in sRGB's curve: with it, the logarithm is proportional to optical density.
SURROUND_MM = 4.0  # Wider than a lesion or a line, narrower than the shading of a face.
SURROUND_GRID_MM = 0.45  # A finer view adds nothing to so wide a mean, so pixels between are skipped.
STRIP_PIXELS = 2**16  # A strip's temporaries stay in the processor's cache.
OFF_SKIN_WEIGHT = 0.01  # Lets the surround fall back on whatever is there, far from any skin.
# From log R, G and B to lightness, redness and yellowness, with gains that give skin a spread near 0.3.
OPPONENT = np.array([[2.0, 3.0, 1.0], [14.0, -14.0, 0.0], [5.0, 5.0, -10.0]], np.float32)
LIMIT = 4.0  # Hair, lips and background would otherwise dwarf the skin's own contrast.


def log_colour(rgb: Rgb) -> Array:
    """Lightness, redness and yellowness as logarithms.

    A pigment adds the same amount to these on every skin tone and at every exposure.
    """
    return cv2.transform(log(rgb + np.float32(BLACK)), OPPONENT)


def skin_mean(image: Array, skin: Mask, sigma_px: float) -> Array:
    """Gaussian mean of `image` over the skin alone, so that hair and background leave no halo."""
    mean, step = _reduced_mean(image, skin, sigma_px)
    return _enlarged(mean, step, (step - 1) / 2, np.empty(image.shape, mean.dtype))


def skin_mean_at(image: Array, skin: Mask, sigma_px: float, x: Array, y: Array) -> Array:
    """`skin_mean` at some pixels, from every other row and column: plenty for a sigma of several."""
    return skin_mean(image[::2, ::2].copy(), skin[::2, ::2], sigma_px / 2)[y // 2, x // 2]


def _reduced_mean(image: Array, skin: Mask, sigma_px: float) -> tuple[Array, int]:
    """A wide blur gives the same on an image reduced by some step, in a fraction of the time."""
    step = max(1, min(int(sigma_px / 3), *skin.shape))
    on_skin, share = (
        cv2.resize(part, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        for part in (cv2.copyTo(image, skin.view(np.uint8)), skin.astype(np.float32))
    )
    anywhere = cv2.resize(image, share.shape[::-1])
    total, count = (
        cv2.GaussianBlur(part, (0, 0), sigma_px / step)
        for part in (cv2.scaleAdd(anywhere, OFF_SKIN_WEIGHT, on_skin), share + np.float32(OFF_SKIN_WEIGHT))
    )
    return total / (count if image.ndim == 2 else count[..., None]), step


def _enlarged(small: Array, step: int, first_px: float, out: Array, top: int = 0) -> Array:
    """Fills `out` with the rows from `top` of an image in which `small` starts at `first_px`."""
    place = np.array([[step, 0, first_px], [0, step, first_px - top]], float)
    return cv2.warpAffine(small, place, out.shape[1::-1], out, borderMode=cv2.BORDER_REPLICATE)


def local_contrast(rgb: Rgb, skin: Mask, mm_per_px: float) -> Array:
    """`log_colour` less its mean over the surrounding skin, as (3, height, width)."""
    gap = max(int(SURROUND_GRID_MM / mm_per_px), 1)
    grid = np.s_[::gap, ::gap]
    sparse = log_colour(rgb[grid])
    around, step = _reduced_mean(sparse, skin[grid], SURROUND_MM / mm_per_px / gap)
    contrast = np.empty((3, *skin.shape), np.float32)
    rows = max(STRIP_PIXELS // skin.shape[1], 1)
    for top in range(0, len(skin), rows):
        colour = sparse[top : top + rows] if gap == 1 else log_colour(rgb[top : top + rows])
        colour -= _enlarged(around, gap * step, gap * (step - 1) / 2, np.empty_like(colour), top)
        cv2.split(colour.clip(-LIMIT, LIMIT, out=colour), list(contrast[:, top : top + rows]))
    return contrast


def encode(rgb: Rgb, skin: Mask, mm_per_px: float, encoding: Encoding = "local_log") -> Array:
    """A network's input, as (3, height, width) float32."""
    return local_contrast(rgb, skin, mm_per_px) if encoding == "local_log" else rgb.transpose(2, 0, 1)
