"""Plain pores, drawn as discs or Gaussians without the renderer that the detector was trained on."""

import cv2
import numpy as np

TINTS = {"grey": (1.0, 1.0, 1.0), "brown": (0.75, 1.0, 1.2)}
SIDE_MM, GAP_MM = 28, 2.0
CAMERA_BLUR_PX = 0.4
SUBPIXELS = 5


def shoot(rgb, seed):
    """8 bits, with one level of noise."""
    noise = np.random.default_rng(seed).standard_normal(rgb.shape, np.float32)
    return np.rint(255 * rgb + noise).clip(0, 255).astype(np.uint8)


def places_mm(jitter):
    steps = np.arange(GAP_MM, SIDE_MM - 1, GAP_MM)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    return grid + np.random.default_rng(0).uniform(-jitter, jitter, grid.shape) * GAP_MM


def with_dots(rgb, mm_per_px, places, shape, width_mm, depth, tint="grey"):
    """Darkens sRGB values by `depth` in discs, or in Gaussians that are as wide at half depth."""
    radius = width_mm / mm_per_px / 2
    reach = int(3 * radius) + 2
    side = 2 * reach + 1
    dots = np.zeros(np.add(rgb.shape[:2], 2 * reach), np.float32)
    steps = (np.arange(side * SUBPIXELS) + 0.5) / SUBPIXELS - reach
    for x, y in places / mm_per_px:
        distance = np.hypot(steps - x % 1, steps[:, None] - y % 1)
        disc = np.clip((radius - distance) * SUBPIXELS + 0.5, 0, 1)
        dot = disc if shape == "disc" else 0.5 ** ((distance / radius) ** 2)
        dots[int(y) :, int(x) :][:side, :side] += cv2.resize(dot, (side, side), interpolation=cv2.INTER_AREA)
    dots = cv2.GaussianBlur(dots[reach:-reach, reach:-reach], (0, 0), CAMERA_BLUR_PX)
    return rgb * (1 - depth * dots[..., None] * np.float32(TINTS[tint]))
