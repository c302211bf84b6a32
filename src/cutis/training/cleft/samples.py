"""Training pairs for the normaliser and the locator: a normal face, and the same face with damage."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Points, Rgb
from cutis.cleft.frame import pad
from cutis.face import anatomy
from cutis.face.window import Window, transform
from cutis.synthetic.fields import log_uniform
from cutis.training.cleft.damage import MOUTH_OPENING, blend
from cutis.training.cleft.faces import Crop, draw_window, relight, to_pixels

LIPSTICK_SHARE = 0.07

Harm = Callable[[Generator, Rgb, Points, float, Rgb], Rgb]
Look = Callable[[Generator, Rgb, Points, float], Rgb]


def pick(rng: Generator, crops: Sequence[Crop]) -> Crop:
    return crops[int(rng.integers(len(crops)))]


def draw_pair(
    rng: Generator,
    crops: Sequence[Crop],
    window: Window,
    pixels: int,
    harm: Harm | None,
    looks: Sequence[Look] = (),
) -> Rgb:
    """(2, pixels, pixels, 3): a normal face, and the same after `harm`, with the same light and noise."""
    crop = pick(rng, crops)
    clean = crop.view(window, pixels)
    landmarks = transform(to_pixels(window, pixels), crop.landmarks_mm)
    if rng.random() < LIPSTICK_SHARE:
        clean = _paint_lips(rng, clean, landmarks)
    for look in looks:
        clean = look(rng, clean, landmarks, window.side / pixels).astype(np.float32).clip(0, 1)
    seen = clean
    if harm:
        donor = pick(rng, crops).view(draw_window(rng), pixels)
        seen = harm(rng, clean, landmarks, window.side / pixels, donor)
    both = relight(rng, np.vstack([clean, seen], dtype=np.float32))
    if rng.random() < 0.5:
        soft = cv2.GaussianBlur(both, (0, 0), rng.uniform(0.4, 1.1))
        both += (soft - both) * (1 if rng.random() < 0.65 else -rng.uniform(0, 1))  # Blurred, or sharpened
    grain = (rng.random((pixels, pixels, 1), np.float32) - 0.5) * float(log_uniform(rng, 0.004, 0.06))
    return (both.reshape(2, pixels, pixels, 3) + grain).clip(0, 1)


def cut_off(rng: Generator, pictures: Rgb, mm_per_px: float) -> Rgb:
    """Simulates a photo that ends inside the window and has been padded."""
    pixels = pictures.shape[1]
    left, right, top, bottom = (math.floor(pixels * share) for share in rng.uniform(-0.1, 0.17, 4).clip(0))
    border = ((top, bottom), (left, right))
    kept = pictures[:, top : pixels - bottom, left : pixels - right]
    outside = np.pad(np.zeros(kept.shape[1:3], np.uint8), border, constant_values=1)
    beyond_mm = cv2.distanceTransform(outside, cv2.DIST_C, 3) * mm_per_px
    return np.array(
        [pad(np.pad(each, (*border, (0, 0)), "symmetric"), beyond_mm, mm_per_px) for each in kept]
    )


def _paint_lips(rng: Generator, picture: Rgb, landmarks: Points) -> Rgb:
    outlines = [(landmarks[each] * 16).astype(np.int32) for each in (anatomy.LIPS, MOUTH_OPENING)]
    lips = cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), outlines, 255, cv2.LINE_AA, shift=4)
    colour = rng.uniform((0.6, 0.15, 0.25), (1.2, 0.7, 0.9)).astype(np.float32)
    return blend(picture, picture * colour, cv2.GaussianBlur(lips / np.float32(255), (0, 0), 0.5))
