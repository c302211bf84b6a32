"""Levelled crops of the training faces, and random views of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Affine, Array, Points, Rgb
from cutis.cleft.frame import SIDE_MM, cut, place_by_mesh
from cutis.face.window import Window, compose, transform
from cutis.photo.encode import to_uint8
from cutis.photo.load import load_photo
from cutis.training.cleft.faces import Face, is_held_out, is_real

CROP_PIXELS = 240
CROP_MM = 2 * SIDE_MM
CROP = Window(0, 0, CROP_MM)  # In millimetres from the centre of the nose-and-mouth window.
CHEEK_PX = np.s_[100:130, 70:170]


@dataclass(frozen=True)
class Crop:
    pixels: Array  # uint8
    landmarks_mm: Points
    is_real: bool

    def view(self, window: Window, pixels: int) -> Rgb:
        """The picture of a window that is given in millimetres."""
        fine = max(round(window.side / pixels / (CROP_MM / CROP_PIXELS)), 1)
        view = cv2.warpAffine(
            self.pixels,
            compose(to_pixels(CROP, CROP_PIXELS), window.to_photo(fine * pixels)),
            (fine * pixels, fine * pixels),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        view = cv2.resize(view, (pixels, pixels), interpolation=cv2.INTER_AREA)
        return np.multiply(view, 1 / 255, dtype=np.float32)


def to_pixels(window: Window, pixels: int) -> Affine:
    return cv2.invertAffineTransform(window.to_photo(pixels))


def crop_face(face: Face) -> Crop:
    placement = place_by_mesh(face.mesh)
    window = placement.window.grown(CROP_MM / SIDE_MM)
    picture = cut(load_photo(face.path), window, CROP_PIXELS, placement.mm_per_px)
    landmarks = transform(cv2.invertAffineTransform(window.axes()), face.mesh[:, :2]) * placement.mm_per_px
    return Crop(to_uint8(picture), landmarks, is_real(face.path))


def training_crops(faces: Sequence[Face]) -> list[Crop]:
    """Of the people who are not held out. Real people and dark skin are rare, so they are repeated."""
    crops = [crop_face(face) for face in faces if not is_held_out(face.path)]
    levels = np.array([np.median(crop.pixels[CHEEK_PX]) for crop in crops])
    dark = levels < np.quantile(levels, 0.2)
    return [
        crop for crop, is_dark in zip(crops, dark, strict=True) for _ in range(1 + is_dark + crop.is_real)
    ]


def draw_window(rng: Generator, looseness: float = 1.0) -> Window:
    """The nose-and-mouth window, misplaced as a locator might, and mirrored half of the time."""
    x, y = rng.normal(0, 2 * looseness, 2)
    side = SIDE_MM * math.exp(rng.normal(0, 0.07 * looseness))
    return Window(x, y, side, rng.normal(0, 0.05 * looseness), bool(rng.random() < 0.5))


def relight(rng: Generator, pictures: Array, strength: float = 1.0) -> Array:
    """One random exposure, white balance, contrast and saturation, for pictures stacked one above another."""
    gains = np.exp(strength * (rng.normal(-0.05, 0.16) + rng.normal(0, 0.05, 3)))
    saturation = math.exp(strength * rng.normal(0, 0.18))
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * gains[:, None]
    lit = cv2.transform(pictures, mix).clip(1e-4, 1)
    return lit ** np.float32(math.exp(strength * rng.normal(0, 0.13)))
