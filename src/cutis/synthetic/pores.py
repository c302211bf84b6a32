"""Draws the parameters of pores, and of the specks that only look like them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cutis.arrays import Points
from cutis.face.view import SkinView
from cutis.synthetic.fields import log_uniform, scatter, skin_area_mm2, smooth_noise
from cutis.synthetic.scene import Mark
from cutis.synthetic.shapes import Blobs

PORE_RADIUS_MM = 0.2


def draw_pores(
    rng: Generator, view: SkinView, per_mm2: float, radius_mm: float = PORE_RADIUS_MM
) -> list[Mark]:
    """Pits with a shaded floor, round or drawn out along the skin's lines of tension."""
    centres = _spread_evenly(rng, view, per_mm2)
    count = len(centres)
    at = tuple(centres.round().astype(int).T[::-1])
    local = smooth_noise(rng, view, 10.0)[at]
    radius = radius_mm * rng.lognormal(0.1 * local, 0.22)
    density = log_uniform(rng, 0.02, 0.07) * rng.lognormal(0.25 * local, 0.35) * (radius / radius_mm) ** 0.7
    plug = rng.uniform(0, 0.6) * rng.uniform(0.3, 1.5, count)
    pores = Blobs(
        "pores",
        centres,
        radius,
        shade=density * (1 - plug),
        melanin=density * plug * 0.7,
        blood=density * rng.uniform(0, 0.3),
        height_mm=-radius * log_uniform(rng, 0.02, 0.25) * rng.lognormal(0, 0.3, count),
        aspect=1 + rng.uniform(0, 1.1) * rng.gamma(3, 1 / 3, count),
        angle=rng.uniform(0, np.pi) + 0.4 * smooth_noise(rng, view, 20.0)[at] + rng.normal(0, 0.3, count),
        edge=rng.uniform(1.8, 2.8),
        ragged=rng.uniform(0.03, 0.2),
    )
    pores = pores.apart(view.mm_per_px, 1.1)
    floors = replace(
        pores,
        feature=None,
        centres=pores.centres + rng.normal(0, 0.15 * radius_mm / view.mm_per_px, pores.centres.shape),
        radius_mm=pores.radius_mm * rng.uniform(0.45, 0.8, len(pores)),
        height_mm=0.0,
        **{name: pores.each(name) * rng.uniform(1, 2.2) for name in ("shade", "melanin", "blood")},
    )
    return [pores, floors]


def draw_specks(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Lone dots of pigment or blood, too small to be spots. Pores, unlike these, come in fields."""
    centres = scatter(rng, view, count)
    count = len(centres)
    density, red = log_uniform(rng, 0.025, 0.12, count), rng.uniform(0, 0.7, count)
    radius = rng.uniform(0.12, 0.3, count)
    return [Blobs(None, centres, radius, melanin=density * (1 - red), blood=density * red, ragged=0.2)]


def _spread_evenly(rng: Generator, view: SkinView, per_mm2: float) -> Points:
    """Places that keep their distance, as follicles do."""
    count = round(1.5 * per_mm2 * skin_area_mm2(view))
    if not count:
        return np.empty((0, 2))
    return Blobs(None, scatter(rng, view, count), 0.22 / per_mm2**0.5).apart(view.mm_per_px, 1.0).centres
