"""Where the nose and mouth lie in a photo, and the squares of it that normalisers look at.

Millimetres here are those of the mean adult face, so an infant's lip is measured as if it were grown.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Map, Points, Rgb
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
LOWER_BRIDGE = 5  # Hung from this landmark, the window has the upper lip within 3 mm (SD) at any age.


@dataclass(frozen=True, eq=False)
class Placement:
    """The levelled nose-and-mouth window of a photo."""

    window: Window
    found_by: str  # "face", "crop" or "points"
    seen_eyes: Points | None = None
    pose: Pose | None = None
    nose_share: float | None = None  # Its length over the width of both eyes, which grows through childhood

    @property
    def mm_per_px(self) -> float:
        return SIDE_MM / self.window.side

    @property
    def eyes(self) -> Points:
        """In the photo. Where it does not show them, where the mean face has them."""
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
    """From the eyes and the bridge of the nose. The mesh expects a normal lip, so its lip is not used."""
    fit = fit_mean_face(mesh)
    x, y, _ = mesh[LOWER_BRIDGE] + fit.place(CENTRE_MM) - fit.place(mean_face()[LOWER_BRIDGE])
    eyes = np.array([mesh[outline, :2].mean(axis=0) for outline in anatomy.EYES])
    nose = math.dist(mesh[NOSE_TIP], mesh[np.ravel(anatomy.EYE_CORNERS)].mean(axis=0))
    nose_share = nose / math.dist(*mesh[list(anatomy.OUTER_EYE_CORNERS)])
    return Placement(
        Window(x, y, SIDE_MM * fit.px_per_mm, direction(*eyes)), "face", eyes, fit.pose, nose_share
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
