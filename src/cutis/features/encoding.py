"""What detectors see of a view. Training and inference share these functions."""

from typing import Literal

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, Rgb

Encoding = Literal["local_log", "rgb"]

BLACK = 0.055  # The offset in sRGB's curve: with it, the logarithm is proportional to optical density.
SURROUND_MM = 4.0  # Wider than a lesion or a line, narrower than the shading of a face.
OFF_SKIN_WEIGHT = 0.01  # Lets the surround fall back on whatever is there, far from any skin.
# From log R, G and B to lightness, redness and yellowness, with gains that give skin a spread near 0.3.
OPPONENT = np.array([[2.0, 3.0, 1.0], [14.0, -14.0, 0.0], [5.0, 5.0, -10.0]], np.float32)
LIMIT = 4.0  # Hair, lips and background would otherwise dwarf the skin's own contrast.


def log_colour(rgb: Rgb) -> Array:
    """Lightness, redness and yellowness as logarithms.

    A pigment adds the same amount to these on every skin tone and at every exposure.
    """
    return cv2.transform(np.log(rgb + np.float32(BLACK)), OPPONENT)


def skin_mean(image: Array, skin: Mask, sigma_px: float) -> Array:
    """Gaussian mean of `image` over the skin alone, so that hair and background leave no halo."""
    height, width = skin.shape
    weight: Map = skin.astype(np.float32) + np.float32(OFF_SKIN_WEIGHT)
    weighted: Array = image * (weight if image.ndim == 2 else cv2.merge([weight] * image.shape[2]))
    # A wide blur is done on a reduced image, which gives the same for a fraction of the time.
    step = max(1, min(int(sigma_px / 3), height, width))
    small = (width // step, height // step)
    total, count = (
        cv2.GaussianBlur(cv2.resize(part, small, interpolation=cv2.INTER_AREA), (0, 0), sigma_px / step)
        for part in (weighted, weight)
    )
    mean: Array = total / (count if image.ndim == 2 else count[..., None])
    return cv2.resize(mean, (width, height))


def local_contrast(rgb: Rgb, skin: Mask, mm_per_px: float) -> Array:
    """`log_colour` less its mean over the surrounding skin, as (height, width, 3)."""
    colour = log_colour(rgb)
    colour -= skin_mean(colour, skin, SURROUND_MM / mm_per_px)
    return np.clip(colour, -LIMIT, LIMIT, out=colour)


def encode(rgb: Rgb, skin: Mask, mm_per_px: float, encoding: Encoding = "local_log") -> Array:
    """A network's input, as (3, height, width) float32."""
    image = local_contrast(rgb, skin, mm_per_px) if encoding == "local_log" else rgb
    return image.transpose(2, 0, 1)
