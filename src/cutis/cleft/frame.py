"""Where the nose and mouth lie in a photo, the square pictures that are cut there, and the scored regions.

Millimetres here are those of the mean adult face, so an infant's lip is measured as if it were grown.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, Points, Rgb
from cutis.face import anatomy
from cutis.face.shape import Pose, fit_mean_face, mean_face
from cutis.face.window import Window, compose, direction, transform
from cutis.photo.photo import Photo

SIDE_MM = 76.8  # Of the nose-and-mouth window: a broad smile fits, and so does the whole tip of the nose.
CENTRE_MM = np.array([0.0, 53.0, -14.0])  # Of that window in the mean face: the middle of the philtrum.
EYES_MM = np.array([[-31.5, -53.0], [31.5, -53.0]])  # From the window's centre, as is the mouth.
MOUTH_MM = np.array([0.0, 15.0])
PADDING_BLUR_MM = 4.0
NOSE_TIP = 4
LOWER_BRIDGE = 5  # Anchored to this landmark, the window locates the upper lip to 3 mm (SD) at any age.
# Half of the outline of the nose's wings and tip and of both lips, from the centre of the window.
_HALF_MM = np.array([(9, -29), (21, -20), (24, -6), (31, 7), (31, 16), (18, 26)], float)
MOUTH_OUTLINE_MM = np.vstack([_HALF_MM, _HALF_MM[::-1] * (-1, 1)])
EYE_RADII_MM = (21, 12)  # Lids and lashes too: no generator draws their reflections.
SUBPIXEL_BITS = 4
DARKEST_LEVEL = 0.05
PIXELS = 192  # Of the nose-and-mouth window. At 0.4 mm each, the thinnest erosion has room to act.


@dataclass(frozen=True, eq=False)
class Placement:
    """The levelled nose-and-mouth window of a photo."""

    window: Window
    found_by: str  # "face", "crop" or "points"
    seen_eyes: Points | None = None
    pose: Pose | None = None
    nose_share: float | None = None  # Nose length over the span of the eyes. It grows through childhood.
    mesh: Points | None = field(default=None, repr=False)  # In the photo's pixels, if it shows a whole face

    @property
    def mm_per_px(self) -> float:
        return SIDE_MM / self.window.side

    @property
    def eyes(self) -> Points:
        """The eyes in the photo's pixels. If they are not visible, they are placed as on the mean face."""
        return self.to_photo(EYES_MM) if self.seen_eyes is None else self.seen_eyes

    def to_photo(self, points_mm: Points) -> Points:
        return transform(self.window.axes(), points_mm / self.mm_per_px)

    def to_pixels(self, points_mm: Points, window: Window, pixels: int) -> Points:
        """Where points of the face fall in a picture of `window`."""
        return transform(cv2.invertAffineTransform(window.to_photo(pixels)), self.to_photo(points_mm))

    def ffhq_window(self) -> Window:
        """The square by which FFHQ's photos were cut: four eye distances wide, or more for a long face."""
        middle, apart = self.eyes.mean(axis=0), self.eyes[1] - self.eyes[0]
        down = self.to_photo(MOUTH_MM) - middle
        x, y = middle + 0.1 * down
        side = max(4 * math.hypot(*apart), 3.6 * math.hypot(*down))
        return Window(x, y, side, direction(np.zeros(2), apart + np.array([down[1], -down[0]])))


def place_by_mesh(mesh: Points) -> Placement:
    """Places the window by the eyes and the bridge of the nose. The mesh's lips are unreliable on a cleft."""
    fit = fit_mean_face(mesh)
    x, y, _ = mesh[LOWER_BRIDGE] + fit.place(CENTRE_MM) - fit.place(mean_face()[LOWER_BRIDGE])
    eyes = np.array([mesh[outline, :2].mean(axis=0) for outline in anatomy.EYES])
    nose = math.dist(mesh[NOSE_TIP], mesh[np.ravel(anatomy.EYE_CORNERS)].mean(axis=0))
    nose_share = nose / math.dist(*mesh[list(anatomy.OUTER_EYE_CORNERS)])
    return Placement(
        Window(x, y, SIDE_MM * fit.px_per_mm, direction(*eyes)), "face", eyes, fit.pose, nose_share, mesh
    )


def face_points_mm(landmarks: list[int]) -> Points:
    """Landmarks of the mean face, from the window's centre."""
    return (mean_face() - CENTRE_MM)[landmarks, :2]


def cut(photo: Photo, window: Window, pixels: int, mm_per_px: float) -> Rgb:
    """The picture of `window`. Beyond its edges the photo is mirrored, and blurred more and more.

    `mm_per_px` is the photo's.
    """
    to_photo = window.to_photo(pixels)
    picture = photo.sample(to_photo, (pixels, pixels))
    beyond_mm = distance_outside(photo.size, window, pixels) * np.float32(mm_per_px)
    if not beyond_mm.any():
        return picture
    step = window.side / pixels
    low = np.clip(np.array([window.x, window.y]) - window.side, 0, np.array(photo.size) - 1)
    high = np.clip(np.array([window.x, window.y]) + window.side, 0, np.array(photo.size) - 1)
    width, height = ((high - low) / step).astype(int) + 1
    to_part = np.column_stack([np.eye(2) * step, low])
    mirrored = cv2.warpAffine(
        photo.sample(to_part, (width, height)),
        compose(cv2.invertAffineTransform(to_part), to_photo),
        (pixels, pixels),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    return pad(np.where(beyond_mm[..., None] > 0, mirrored, picture), beyond_mm, step * mm_per_px)


def pad(mirrored: Rgb, beyond_mm: Map, mm_per_px: float) -> Rgb:
    """Blurs a picture where it lies `beyond_mm` outside the photo, so that no second mouth shows there."""
    soft = cv2.GaussianBlur(mirrored, (0, 0), PADDING_BLUR_MM / mm_per_px)
    return mirrored + (soft - mirrored) * np.minimum(beyond_mm / PADDING_BLUR_MM, 1)[..., None]


def distance_outside(size: tuple[int, int], window: Window, pixels: int) -> Map:
    """For each pixel of the window's picture, how many photo pixels it lies outside a photo of `size`."""
    grid: Array = np.stack(np.meshgrid(np.arange(pixels), np.arange(pixels)), axis=-1)
    half = np.array(size) / 2
    beyond = np.abs(transform(window.to_photo(pixels), grid) + 0.5 - half) - half
    return np.maximum(np.maximum(beyond[..., 0], beyond[..., 1]), 0).astype(np.float32)


def region(name: str, placement: Placement, window: Window, pixels: int) -> Mask:
    """The mask to score: `mouth` (with the nose), `face` (without the eyes) or `none` (everything)."""

    def filled(outline_mm: Points) -> Mask:
        corners = np.rint(placement.to_pixels(outline_mm, window, pixels) * 2**SUBPIXEL_BITS).astype(np.int32)
        return cv2.fillPoly(np.zeros((pixels, pixels), np.uint8), [corners], 1, shift=SUBPIXEL_BITS) > 0

    if name == "none":
        return np.ones((pixels, pixels), bool)
    if name == "mouth":
        return filled(MOUTH_OUTLINE_MM)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    eye = np.column_stack([np.cos(angles), np.sin(angles)]) * EYE_RADII_MM
    eyes_mm = (
        transform(cv2.invertAffineTransform(placement.window.axes()), placement.eyes) * placement.mm_per_px
    )
    return filled(face_points_mm(anatomy.OUTLINE)) & ~filled(eyes_mm[0] + eye) & ~filled(eyes_mm[1] + eye)


@dataclass(frozen=True, eq=False)
class NormalisedPair:
    """What a normaliser returns: a picture of the face, and the same face as it would normally look."""

    placement: Placement
    window: Window  # What the pictures show: the nose and mouth, or the whole of FFHQ's frame.
    original: Rgb
    normalised: Rgb
    weights: Map | None = None  # Of the heat at each place, where the normaliser is not equally exact in all.
    unadapted: "NormalisedPair | None" = None  # StyleGAN2's projection, before the generator was adapted.

    @property
    def pixels(self) -> int:
        return len(self.original)

    @property
    def mm_per_px(self) -> float:
        return self.window.side * self.placement.mm_per_px / self.pixels


class Normaliser(Protocol):
    name: str  # Tells one set of weights from another.

    def __call__(self, photo: Photo, placement: Placement) -> NormalisedPair: ...


def resized(square: Array, pixels: int) -> Array:
    method = cv2.INTER_AREA if pixels < len(square) else cv2.INTER_CUBIC
    return cv2.resize(np.ascontiguousarray(square, np.float32), (pixels, pixels), interpolation=method)


def mean_colour(picture: Rgb) -> Array:
    """The mean colour of the middle of the picture, which holds no background."""
    margin = len(picture) // 6
    return np.maximum(cv2.mean(picture[margin:-margin, margin:-margin])[:3], DARKEST_LEVEL).astype(np.float32)


def with_mirror_image(
    network: Callable[[Array], Array], encode: Callable[[Rgb], Array], picture: Rgb
) -> Array:
    """The mean answer for the picture and its mirror image, channels last. It treats both sides alike."""
    plain, flipped = network(np.array([encode(each) for each in (picture, picture[:, ::-1])]))
    return ((plain + flipped[..., ::-1]) / 2).transpose(1, 2, 0)
