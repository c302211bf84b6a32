"""The skin mask: a network that tells the face's skin from its parts and from everything else."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Map, Mask, Points
from cutis.face.window import Window, compose
from cutis.inference.runtime import OnnxNetwork
from cutis.photo.photo import Photo

# Parts are eyes, brows, nostrils, lips and glasses. Other takes in hair, beard, ears and neck.
OTHER, SKIN, PARTS, COVER = range(4)
ON_FACE = 4
NETWORK_FILE = Path(__file__).with_name("skin.onnx")
PIXELS = 224


@cache
def _network() -> OnnxNetwork:
    return OnnxNetwork(NETWORK_FILE)


@cache
def skin_model_name() -> str:
    return f"skin-{hashlib.sha256(NETWORK_FILE.read_bytes()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Segmentation:
    window: Window
    probabilities: Array  # (side, side, 3): the probability of each class.
    framed: Mask  # Within the photo

    @property
    def to_photo(self) -> Affine:
        return self.window.to_photo(len(self.probabilities))

    @property
    def classes(self) -> Array:
        return np.where(self.framed, self.probabilities.argmax(axis=-1), OTHER)


def segment(photo: Photo, window: Window, *, reflect: bool = False) -> Segmentation:
    """`reflect` fills a level window with the photo's mirror images, in place of streaks from its edge."""
    to_photo, size = window.to_photo(PIXELS), (PIXELS, PIXELS)
    image = photo.sample(to_photo, size)
    if reflect:
        left, top, width, height = cv2.boundingRect((in_frame(photo, to_photo, size) > 0).view(np.uint8))
        beyond = (top, PIXELS - top - height), (left, PIXELS - left - width), (0, 0)
        image = np.pad(image[top : top + height, left : left + width], beyond, "symmetric")
    image = image.transpose(2, 0, 1)
    # The image and its mirror image are averaged, so that a flipped photo gets the same mask.
    as_is, flipped = _network()(np.stack([image, image[..., ::-1]]))
    logits = (as_is + flipped[..., ::-1]).transpose(1, 2, 0) / 2
    probabilities = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    side = len(probabilities)
    return Segmentation(window, probabilities, in_frame(photo, window.to_photo(side), (side, side)) > 0)


def in_frame(photo: Photo, to_photo: Affine, size: tuple[int, int]) -> Map:
    """How much of each pixel of a view lies within the photo."""
    frame = np.column_stack([np.diag(photo.size), (-0.5, -0.5)])
    to_unit = compose(cv2.invertAffineTransform(frame), to_photo).astype(np.float32)
    x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    inward = [(0.5 - np.abs(a * x + b * y + c - 0.5)) / np.hypot(a, b) for a, b, c in to_unit]
    return (np.minimum(*inward) + 0.5).clip(0, 1)


def outlines_mask(points: Points, size: tuple[int, int], outlines: list[list[int]]) -> Map:
    """1 inside the `outlines` of the landmarks `points`, with smooth edges."""
    drawn = np.zeros(size[::-1], np.uint8)
    for outline in outlines:
        corners = np.rint(points[outline, :2] * 16).astype(np.int32)
        cv2.fillPoly(drawn, [corners], (255,), cv2.LINE_AA, shift=4)
    return drawn / np.float32(255)


def near_outlines(points: Points, size: tuple[int, int], outlines: list[list[int]], reach_px: float) -> Map:
    """1 inside the `outlines` of the landmarks `points` and within `reach_px` of them, with smooth edges."""
    near, heights = outlines_mask(points, size, outlines), points[np.concatenate(outlines), 1]
    rows = slice(*np.clip([heights.min() - reach_px - 3, heights.max() + reach_px + 4], 0, None).astype(int))
    if near[rows].size:
        distance = cv2.distanceTransform((near[rows] < 0.5).view(np.uint8), cv2.DIST_L2, 3)
        near[rows] = np.clip(reach_px + 1 - distance, 0, 1)
    return near
