"""Normal looks that the training faces have too few of, and that the normaliser would take for damage.

Each function takes a picture, its landmarks in pixels and its scale, and returns the picture with the look.
"""

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map, Points, Rgb, ramp
from cutis.synthetic.fields import log_uniform
from cutis.training.cleft.damage import FLESH, MOUTH_OPENING, NOSE_BASE, UPPER_LIP_EDGE, blend, mottle

UPPER_LIP_BORDER = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291]  # Where the red meets the skin
LOWER_LIP_MIDDLE_LINE = [90, 179, 86, 15, 316, 403, 320]
NOSE_WINGS = [64, 294]
HAIR_COLOURS = np.array(
    [(0.07, 0.06, 0.06), (0.25, 0.16, 0.11), (0.5, 0.3, 0.17), (0.7, 0.6, 0.42), (0.7, 0.69, 0.67)],
    np.float32,
)
SUBPIXEL_BITS = 4


def _fixed_point(points: Points) -> Array:
    return np.rint(points * 2**SUBPIXEL_BITS).astype(np.int32)


def _lines(lines: Points, pixels: int, blur_px: float) -> Map:
    """How much of each pixel is covered by `lines`, an array of shape (lines, points, 2)."""
    drawn = np.zeros((pixels, pixels), np.uint8)
    cv2.polylines(drawn, list(_fixed_point(lines)), False, 255, 1, cv2.LINE_AA, SUBPIXEL_BITS)
    return cv2.GaussianBlur(drawn / np.float32(255), (0, 0), blur_px)


def _inside(outline: Points, pixels: int) -> Map:
    empty = np.zeros((pixels, pixels), np.uint8)
    return cv2.fillPoly(empty, [_fixed_point(outline)], 255, cv2.LINE_AA, SUBPIXEL_BITS) / np.float32(255)


def moustache(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float) -> Rgb:
    """Hairs that fan out from under the nose. They may be parted, and hang over the mouth in tufts."""
    count, pixels = int(log_uniform(rng, 300, 1400)), 2 * len(picture)
    points, px_per_mm = 2 * landmarks + 0.5, 2 / mm_per_px
    border = points[UPPER_LIP_BORDER][np.argsort(points[UPPER_LIP_BORDER, 0])]
    middle, half_width = border[len(border) // 2, 0], np.ptp(border[:, 0]) / 2
    parting = rng.uniform(0, 0.12) * (rng.random() < 0.6)
    across = rng.uniform(parting, rng.uniform(0.9, 1.3), count) * rng.choice([-1, 1], count)
    x = middle + across * half_width
    top = points[NOSE_BASE, 1] + px_per_mm * (rng.uniform(0, 4) + rng.uniform(3, 14) * across**2)
    overhang_mm = rng.uniform(-3, 0) if rng.random() < 0.5 else rng.uniform(0, 11)
    bottom = np.interp(x, *border.T) + px_per_mm * (overhang_mm + 4 * np.maximum(np.abs(across) - 0.8, 0))
    tufts = np.interp(across, np.linspace(-1.3, 1.3, 22), rng.normal(0, 1, 22))
    length = px_per_mm * rng.uniform(2, 5 + max(overhang_mm, 0)) * rng.uniform(0.6, 1.2, count)
    bottom += px_per_mm * tufts * (0.5 + max(overhang_mm, 0) / 5)
    roots = np.column_stack([x, top + rng.random(count) * np.maximum(bottom - 0.8 * length - top, 0)])
    lean = rng.uniform(0.3, 1) * across + rng.uniform(0, 0.5) * np.sign(across) + 0.15 * tufts
    lean += rng.normal(0, rng.uniform(0.08, 0.35), count)
    hairs = np.stack([roots, roots + length[:, None] * np.column_stack([np.sin(lean), np.cos(lean)])], axis=1)

    def covered(some: Points) -> Map:
        return cv2.resize(_lines(some, pixels, 0.3), picture.shape[:2], interpolation=cv2.INTER_AREA)

    shadow = cv2.GaussianBlur(covered(hairs + np.array([0, 1.5 * px_per_mm])), (0, 0), 1)
    picture = picture * (1 - rng.uniform(0.2, 0.8) * shadow)[..., None]
    colour = HAIR_COLOURS[rng.integers(len(HAIR_COLOURS))]
    for share, shade in ((1, 0.6), (0.25, 1.0), (0.07, 1.35)):  # Fewer hairs catch more of the light.
        lit = shade * colour + (shade > 1) * rng.uniform(0, 0.25)
        picture = blend(picture, lit, covered(hairs[: int(share * count)]) * rng.uniform(0.6, 1))
    return picture


def _deep_skin(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float) -> Rgb:
    """Darkens the skin, but neither its highlights nor the teeth, and the lower lip less."""
    pixels, grey = len(picture), picture.mean(axis=2)
    spared = _inside(landmarks[MOUTH_OPENING], pixels)
    spared += rng.uniform(0, 4) * _lines(landmarks[None, LOWER_LIP_MIDDLE_LINE], pixels, 2 / mm_per_px)
    shine = np.maximum(grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(2, 6) / mm_per_px), 0)
    melanin = np.float32(rng.uniform(0.4, 0.8)) ** np.array([1, 1.15, 1.25], np.float32)
    return blend(picture * melanin + rng.uniform(0, 0.7) * shine[..., None], picture, spared)


def _lip_border(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float) -> Rgb:
    """A pale roll or a gloss along the border of the upper lip, or a darker rim."""
    pixels = len(picture)
    border = landmarks[UPPER_LIP_BORDER] - (0, rng.uniform(-0.5, 1.5) / mm_per_px)
    line = _lines(border[None, rng.integers(4) : -rng.integers(1, 4)], pixels, rng.uniform(0.4, 1.1))
    line *= np.exp(rng.uniform(0, 0.5) * mottle(rng, pixels))
    return picture + (rng.uniform(-0.3, 0.8) * float(picture.mean()) * line)[..., None]


def _tooth_gaps(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float) -> Rgb:
    pixels, edge = len(picture), landmarks[rng.choice(UPPER_LIP_EDGE[2:-2], rng.integers(1, 5))]
    gaps = np.stack([edge - (0, 2), edge + np.array([0, rng.uniform(4, 10) / mm_per_px])], axis=1)
    opacity = rng.uniform(1, 3) * _lines(gaps + np.array([rng.normal(0, 2), 0]), pixels, rng.uniform(0.4, 1))
    teeth = ramp(picture[..., 1] / (picture[..., 0] + 0.01), (0.6, 0.75))
    return blend(
        picture, 0.12 * FLESH, opacity.clip(0, 1) * teeth * _inside(landmarks[MOUTH_OPENING], pixels)
    )


def _nose_shadow(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float) -> Rgb:
    """The shadow that the nose casts on the lip under a high light."""
    base = landmarks[NOSE_BASE]
    tip = base + np.array([rng.normal(0, 6), rng.uniform(4, 15)]) / mm_per_px
    left, right = landmarks[NOSE_WINGS]
    rounded = np.array([rng.uniform(2, 7) / mm_per_px, 0]) * np.sign(left[0] - right[0])
    shadow = _inside(np.array([left, tip + rounded, tip - rounded, right]), len(picture))
    shadow = cv2.GaussianBlur(shadow, (0, 0), rng.uniform(0.8, 2.5))
    return picture * (1 - rng.uniform(0.15, 0.6) * shadow[..., None] * FLESH**-0.3).clip(0.1)


SHARES = ((_tooth_gaps, 0.15), (_deep_skin, 0.25), (_lip_border, 0.25), (_nose_shadow, 0.08))


def any_look(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float) -> Rgb:
    """Each look but a moustache, by chance."""
    for look, share in SHARES:
        if rng.random() < share:
            picture = look(rng, picture, landmarks, mm_per_px)
    return picture
