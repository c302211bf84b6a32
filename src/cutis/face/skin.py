"""The skin mask: a network that tells the face's skin from its parts and from everything else."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np

from cutis.arrays import SQUARE, Affine, Array, Map, Mask, Points
from cutis.face.stains import is_stain
from cutis.face.window import Window, compose, transform
from cutis.files import file_digest
from cutis.inference.runtime import OnnxNetwork
from cutis.photo.photo import Photo
from cutis.threads import thread_map

# Parts are eyes, brows, nostrils, lips and glasses. A cover is a thing that lies on the face, such as a mask,
# a plaster or a hand. Other takes in hair, beard, ears and neck.
OTHER, SKIN, PARTS, COVER = range(4)
ON_FACE = 4  # A further output: whether the skin is part of a face, and not a bare patch or a wall
NETWORK_FILE = Path(__file__).with_name("skin.onnx")
PIXELS = 224
HEAD_MARGIN = 1.55  # The window's side over the mesh's: room for the hairline and the jaw.
HEAD_LIFT = 0.06
# The probability that a covering must reach somewhere, and the one at its edge.
COVER_CORE, COVER_EDGE = 0.72, 0.3
# Pixels of the output are about 2 mm wide on a head, and 0.7 mm in a close-up.
MIN_COVER_CORE_PX, MIN_COVER_CORE_PX_IN_FRAME = 3, 25
LARGEST_STAIN_PX = 300  # About 12 cm² of a face
STRIP_ASPECT = 4.0  # Beyond it, the network takes the streaks that fill its square for hair.


@cache
def _network() -> OnnxNetwork:
    # Its layers are too small to divide, so the two readings of a photo run at once instead.
    return OnnxNetwork(NETWORK_FILE, threads=1)


@cache
def skin_model_name() -> str:
    return f"skin-{file_digest(NETWORK_FILE)[:12]}"


@dataclass(frozen=True)
class Segmentation:
    window: Window
    probabilities: Array  # (side, side, 4): the probability of each class.
    on_face: Map  # The logit of `ON_FACE`
    framed: Mask  # Within the photo

    @property
    def to_photo(self) -> Affine:
        return self.window.to_photo(len(self.probabilities))

    @cached_property
    def classes(self) -> Array:
        return np.where(self.framed, self.probabilities.argmax(axis=-1), OTHER)

    @property
    def face(self) -> Mask:
        """Skin and parts."""
        return (self.classes == SKIN) | (self.classes == PARTS)

    def within(self, points: Points) -> Mask:
        """The pixels inside the convex hull of `points`, which are in the photo's pixels."""
        corners = transform(cv2.invertAffineTransform(self.to_photo), points[:, :2]).round().astype(np.int32)
        return cv2.fillConvexPoly(np.zeros(self.framed.shape, np.uint8), cv2.convexHull(corners), (1,)) > 0


def segment(
    photo: Photo, window: Window, *, reflect: bool = False, min_core_px: int = MIN_COVER_CORE_PX
) -> Segmentation:
    """`reflect` fills a level window with the photo's mirror images, in place of streaks from its edge."""
    to_photo, size = window.to_photo(PIXELS), (PIXELS, PIXELS)
    image = photo.sample(to_photo, size)
    if reflect:
        left, top, width, height = cv2.boundingRect((in_frame(photo, to_photo, size) > 0).view(np.uint8))
        beyond = (top, PIXELS - top - height), (left, PIXELS - left - width), (0, 0)
        image = np.pad(image[top : top + height, left : left + width], beyond, "symmetric")
    image = image.transpose(2, 0, 1)
    # The image and its mirror image are averaged, so that a flipped photo gets the same mask.
    (as_is,), (flipped,) = thread_map(_network(), [image[None], image[None, ..., ::-1]])
    logits = (as_is + flipped[..., ::-1]).transpose(1, 2, 0) / 2
    logits, on_face = logits[..., :ON_FACE], logits[..., ON_FACE]
    probabilities = np.exp(logits - logits.max(axis=-1, keepdims=True))
    side = len(probabilities)
    framed = in_frame(photo, window.to_photo(side), (side, side)) > 0
    seen = Segmentation(window, probabilities / probabilities.sum(axis=-1, keepdims=True), on_face, framed)
    return _without_false_covers(photo, seen, min_core_px)


def _without_false_covers(photo: Photo, seen: Segmentation, min_core_px: int) -> Segmentation:
    """A covering must be certain somewhere inside the photo, and be no mark in the skin. Glare or a pimple
    can look a little like one all over, and the streaks beyond the photo's edge can look like fingers."""
    probabilities = seen.probabilities.copy()
    cover = probabilities[..., COVER]
    count, pieces = cv2.connectedComponents((cover > COVER_EDGE).view(np.uint8))
    core = (cover > COVER_CORE) & (cv2.erode(seen.framed.view(np.uint8), SQUARE, iterations=2) > 0)
    real = np.zeros_like(core)
    for label in np.flatnonzero(np.bincount(pieces[core], minlength=count) >= min_core_px):
        piece, skin = pieces == label, (seen.classes == SKIN) & (pieces == 0)
        if piece.sum() <= LARGEST_STAIN_PX and is_stain(photo, seen.to_photo, piece, skin):
            probabilities[piece, SKIN] += cover[piece]
        else:
            real |= piece
    cover[cv2.dilate(real.view(np.uint8), SQUARE) == 0] = 1e-6
    return replace(seen, probabilities=probabilities / probabilities.sum(axis=-1, keepdims=True))


def segment_head(photo: Photo, face: Window) -> Segmentation:
    """Around the face whose mesh fills `face`."""
    x, y = transform(face.axes(), np.array([0, -HEAD_LIFT * face.side]))
    return segment(photo, replace(face.grown(HEAD_MARGIN), x=x, y=y))


def segment_frame(photo: Photo) -> Segmentation:
    """The whole photo."""
    width, height = photo.size
    window = Window((width - 1) / 2, (height - 1) / 2, max(width, height))
    return segment(
        photo,
        window,
        reflect=window.side > STRIP_ASPECT * min(width, height),
        min_core_px=MIN_COVER_CORE_PX_IN_FRAME,
    )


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
