"""Skin with known features, for tests, benchmarks and demonstrations."""

from dataclasses import dataclass

import numpy as np

from cutis.arrays import Array, Mask
from cutis.face.view import SkinView
from cutis.features.kinds import FEATURES, Feature
from cutis.synthetic.lesions import draw_acne, draw_spots, draw_texture
from cutis.synthetic.light import draw_light
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.pores import PORE_RADIUS_MM, draw_pores
from cutis.synthetic.scene import Mark, paint, record, record_lesions

MEDIUM_SKIN = (0.8, 0.6, 0.5)


@dataclass(frozen=True)
class Planted:
    view: SkinView
    masks: dict[Feature, Mask]
    lesions: dict[Feature, Array]  # For acne, spots and pores: x, y and radius, in the view's pixels.
    marks: list[Mark]  # Change these and `paint` them again for the same skin on another day.


def plain_skin(
    size: tuple[int, int], mm_per_px: float, tone: tuple[float, float, float] = MEDIUM_SKIN, seed: int = 0
) -> SkinView:
    """A patch of `size` (width, height) of clear skin, whose sRGB colour is about `tone`."""
    rgb = np.full((size[1], size[0], 3), tone, np.float32)
    flat = SkinView(rgb, np.ones(rgb.shape[:2], bool), mm_per_px, mm_per_px, np.eye(2, 3))
    rng = np.random.default_rng(seed)
    return paint(flat, draw_texture(rng, flat, 0.5), draw_light(rng, flat, relight=0.3))


def plant(
    view: SkinView,
    *,
    acne: int = 0,
    spots: int = 0,
    wrinkles: int = 0,
    pores_per_mm2: float = 0.0,
    pore_radius_mm: float = PORE_RADIUS_MM,
    seed: int = 0,
) -> Planted:
    """`view` with up to so many features added: those that would overlap are left out.

    They range from plain to barely visible, as real ones do. Each feature has its own random
    numbers, so a change to one leaves the others as they were.
    """
    rngs = np.random.default_rng(seed).spawn(5)
    marks = [
        *draw_acne(rngs[0], view, acne),
        *draw_spots(rngs[1], view, spots),
        *draw_wrinkles(rngs[2], view, wrinkles),
        *draw_pores(rngs[3], view, pores_per_mm2, pore_radius_mm),
    ]
    return Planted(
        paint(view, marks, draw_light(rngs[4], view)),
        {feature: record(view, marks, feature) for feature in FEATURES},
        {feature: record_lesions(view, marks, feature) for feature in FEATURES if feature != "wrinkles"},
        marks,
    )
