"""The default normaliser: one pass of a network that redraws what a normal nose and lip would not have."""

from pathlib import Path

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Rgb, ramp
from cutis.cleft.evidence import hair_doubt, heat_weights, lip_texture
from cutis.cleft.frame import PIXELS, NormalisedPair, Placement, cut, resized
from cutis.files import file_digest
from cutis.inference.runtime import OnnxNetwork, logistic
from cutis.photo.photo import Photo

WEIGHTS = Path(__file__).with_name("weights")
NETWORK_FILE = WEIGHTS / "normaliser.onnx"
NETWORK_PIXELS = 96  # 0.8 mm each, which is as fine as most of the training pictures are.
DARKEST_LEVEL = 0.05
LARGE_CHANGE = (0.08, 0.2)  # Seams start to show at the first change in colour, and always do at the second.
SEAM_PX = 1.2


def weights_name(kind: str, path: Path) -> str:
    return f"{kind}-{file_digest(path)[:12]}"


def mean_colour(picture: Rgb) -> Array:
    """The mean colour of the middle of the picture, which holds no background."""
    margin = len(picture) // 6
    return np.maximum(cv2.mean(picture[margin:-margin, margin:-margin])[:3], DARKEST_LEVEL).astype(np.float32)


def encode(picture: Rgb, colour: Array) -> Array:
    """Network input of shape (3, height, width), divided by the mean colour to cancel tone and exposure."""
    return (picture / colour - 1).transpose(2, 0, 1)


def _without_seams(picture: Rgb, change: Rgb) -> Rgb:
    """A large change never quite cancels the edges that it covers, so the result is softened there."""
    large = ramp(np.abs(change).max(axis=2), LARGE_CHANGE)
    share = cv2.GaussianBlur(cv2.dilate(large, SQUARE), (0, 0), 1)[..., None]
    drawn = picture + change
    return drawn + share * (cv2.GaussianBlur(drawn, (0, 0), SEAM_PX) - drawn)


class NetworkNormaliser:
    """The network gives a change of colour for each pixel, and the logit that the pixel needs redrawing."""

    def __init__(self, device: str = "cpu", path: Path = NETWORK_FILE) -> None:
        self._network = OnnxNetwork(path, device)
        self.name = weights_name("network", path)
        self._weighs = path == NETWORK_FILE  # Earlier weights must score as when their scales were fitted.

    def __call__(self, photo: Photo, placement: Placement) -> NormalisedPair:
        original = cut(photo, placement.window, PIXELS, placement.mm_per_px)
        return NormalisedPair(placement, placement.window, original, *self.redraw(original))

    def redraw(self, original: Rgb) -> tuple[Rgb, Map | None]:
        """The normalised picture, and the weights of its heat."""
        small = resized(original, NETWORK_PIXELS)
        colour = mean_colour(small)
        # Averaging with the output for the mirror image treats left and right clefts alike.
        plain, flipped = self._network(np.array([encode(each, colour) for each in (small, small[:, ::-1])]))
        answer = ((plain + flipped[..., ::-1]) / 2).transpose(1, 2, 0)
        change, logits, weights = answer[..., :3], answer[..., 3], None
        if self._weighs:
            # The texture is that of the redrawn lip, so that a cleft's own edges do not pass for hair.
            texture = lip_texture((small / colour + logistic(logits)[..., None] * change).mean(axis=2))
            size = np.sqrt(np.square(change).mean(axis=2))
            logits = logits - hair_doubt(size, texture)
            weights = resized(heat_weights(logistic(logits), size, texture), len(original)).clip(0)
        drawn = resized(_without_seams(small, change * colour), len(original))
        share = logistic(resized(logits, len(original)))[..., None]
        return (original + share * (drawn - original)).clip(0, 1), weights
