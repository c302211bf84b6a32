"""The default normaliser: one pass of a network that redraws what a normal nose and lip would not have."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Rgb, ramp
from cutis.cleft.evidence import SCAR_GAIN, hair_doubt, heat_weights, largeness, lip_texture
from cutis.cleft.frame import PIXELS, NormalisedPair, Placement, cut, mean_colour, resized, with_mirror_image
from cutis.cleft.scars import find_scars
from cutis.files import file_digest
from cutis.inference.runtime import OnnxNetwork, logistic
from cutis.photo.photo import Photo

WEIGHTS = Path(__file__).with_name("weights")
NETWORK_FILE = WEIGHTS / "normaliser.onnx"
SCARS_FILE = WEIGHTS / "scars.onnx"
NETWORK_PIXELS = 96  # 0.8 mm each, which is as fine as most of the training pictures are.
LARGE_CHANGE = (0.08, 0.2)  # Seams start to show at the first change in colour, and always do at the second.
SEAM_PX = 1.2


def weights_name(kind: str, *paths: Path) -> str:
    return "-".join([kind, *(file_digest(path)[:12] for path in paths)])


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
        # Earlier weights must score as when their scales were fitted: alone, and without weighting.
        self._scars = OnnxNetwork(SCARS_FILE, device) if path == NETWORK_FILE else None
        self.name = weights_name("network", path, *([SCARS_FILE] if self._scars else []))

    def __call__(self, photo: Photo, placement: Placement) -> NormalisedPair:
        original = cut(photo, placement.window, PIXELS, placement.mm_per_px)
        return NormalisedPair(placement, placement.window, original, *self.redraw(original))

    def redraw(self, original: Rgb) -> tuple[Rgb, Map | None]:
        """The normalised picture, and the weights of its heat."""
        small = resized(original, NETWORK_PIXELS)
        colour = mean_colour(small)
        answer = with_mirror_image(self._network, partial(encode, colour=colour), small)
        change, logits = answer[..., :3], answer[..., 3]
        whole = resized(_without_seams(small, change * colour), len(original))
        if self._scars is None:
            return _towards(original, whole, logistic(resized(logits, len(original)))), None
        # The texture is that of the redrawn lip, so that a cleft's own edges do not pass for hair.
        texture = lip_texture((small / colour + logistic(logits)[..., None] * change).mean(axis=2))
        size = np.sqrt(np.square(change).mean(axis=2))
        logits = logits - hair_doubt(size, texture)
        drawn = _towards(original, whole, logistic(resized(logits, len(original))))
        weights = resized(heat_weights(logistic(logits), size, texture), len(original)).clip(0)

        # The second network knows only slight marks, so it has no say within a large change.
        unscarred, share = find_scars(self._scars, original)
        share *= 1 - resized(largeness(logistic(logits), size), len(original)).clip(0, 1)
        weights += np.square(share) * (SCAR_GAIN - weights)  # Squared, so that a doubtful mark gains little.
        return _towards(drawn, unscarred, share), weights


def _towards(picture: Rgb, other: Rgb, share: Map) -> Rgb:
    return (picture + share[..., None] * (other - picture)).clip(0, 1)
