"""How relief shows: soft shading under the surface, and glints on it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map
from cutis.face.view import SkinView
from cutis.features.encoding import BLACK, skin_mean
from cutis.synthetic.fields import log_uniform, smooth_noise

SCATTER_MM = 0.25  # Light spreads this far under the surface, which softens shading but not glints.
# Red light travels farthest in skin and fills shadows, so they look brown.
SHADOW = np.array([0.8, 1.0, 1.12], np.float32)
# A cheek that turns away from the light darkens by about 1% a millimetre.
TILT_PER_DARKENING_MM = 20.0
OIL_SHARPNESS = 5.0


@dataclass(frozen=True)
class Light:
    # How far the skin slopes away from the place where it would mirror the lamp, along x and y.
    tilt: tuple[Map, Map]
    side: tuple[float, float] = (0.0, 0.0)  # The lamp's further slant, which is 0 for a flash.
    direct: float = 0.8  # The share of the light that comes from the lamp.
    gloss: Map | float = 0.2  # The brightest glint, over the skin's own brightness.
    roughness: float = 0.45  # The slope at which a glint falls to a quarter.
    oil: float = 0.0  # A second, tighter glint, as a share of the first.
    relight: float = 0.0  # From 0 to 1: how much of this light falls on smooth skin too.


def draw_light(rng: Generator, view: SkinView, relight: float = 0.0) -> Light:
    """A lamp that agrees with the shading already in `view`, on a gently rolling surface."""
    width, height = view.size
    darkness = -skin_mean(cv2.log(view.rgb[..., 1] + BLACK), view.skin, 3.0 / view.mm_per_px)
    across = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    bend = view.mm_per_px / rng.uniform(45, 120)
    x, y = (
        (position - rng.uniform(-0.1, 1.1) * position.size) * bend
        + smooth_noise(rng, view, 22.0) * rng.uniform(0.05, 0.25)
        + np.clip(slope * TILT_PER_DARKENING_MM, -0.6, 0.6)
        for position, slope in zip(across, _slopes(darkness, view.mm_per_px), strict=True)
    )
    slant = rng.normal((0, 0.15), 0.3) * (rng.random() < 0.5)
    # Facets too small to resolve make the gloss vary from pixel to pixel.
    sparkle = smooth_noise(rng, view, rng.uniform(0.15, 0.4), rng.uniform(1, 2)) * (
        relight * rng.uniform(0, 0.35)
    )
    return Light(
        tilt=(x, y),
        side=(float(slant[0]), float(slant[1])),
        direct=rng.uniform(0.5, 1.1),
        gloss=float(log_uniform(rng, 0.1, 0.65)) * np.exp(0.4 * smooth_noise(rng, view, 12.0) + sparkle),
        roughness=rng.uniform(0.3, 0.6),
        oil=rng.uniform(0, 1),
        relight=relight,
    )


def illuminate(light: Light, height_mm: Map, mm_per_px: float) -> tuple[Map, Map]:
    """The optical density that shading adds, and the light that glints add over the skin's brightness."""

    def shading(x: Array, y: Array) -> Map:
        # Lambert's cosine is 1 / sqrt(1 + tilt^2).
        return np.log10(1 + (x + light.side[0]) ** 2 + (y + light.side[1]) ** 2) * (light.direct / 2)

    def glint(x: Array, y: Array) -> Map:
        off = (x * x + y * y) / light.roughness**2
        return light.gloss * (1 / (1 + off) ** 2 + light.oil / (1 + OIL_SHARPNESS * off) ** 2)

    x, y = light.tilt
    sharp = _slopes(height_mm, mm_per_px)
    soft = [cv2.GaussianBlur(slope, (0, 0), SCATTER_MM / mm_per_px) for slope in sharp]
    already_there = 1 - light.relight
    return (
        shading(x - soft[0], y - soft[1]) - already_there * shading(x, y),
        glint(x - sharp[0], y - sharp[1]) - already_there * glint(x, y),
    )


def _slopes(image: Map, mm_per_px: float) -> tuple[Map, Map]:
    x, y = (cv2.Sobel(image, cv2.CV_32F, dx, 1 - dx, ksize=1, scale=0.5 / mm_per_px) for dx in (1, 0))
    return x, y
