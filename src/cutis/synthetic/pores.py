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
DEEPEST = 1.2  # Optical density. This is about 70% dark in sRGB, as a blackhead can be.


def draw_pores(
    rng: Generator, view: SkinView, per_mm2: float, radius_mm: float = PORE_RADIUS_MM, depth: float = 1.0
) -> list[Mark]:
    """Pits with a shaded floor, round or drawn out along the skin's lines of tension.

    `depth` multiplies their optical density. At 1 they range from plain to barely visible.
    """
    centres = _spread_evenly(rng, view, per_mm2)
    count = len(centres)
    at = tuple(centres.round().astype(int).T[::-1])
    local = smooth_noise(rng, view, 10.0)[at]
    radius = radius_mm * rng.lognormal(0.1 * local, 0.22)
    density = log_uniform(rng, 0.02, 0.07) * rng.lognormal(0.25 * local, 0.35) * (radius / radius_mm) ** 0.7
    density = np.minimum(density * depth, DEEPEST / 2)  # The floor adds as much again.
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


def draw_plain_pores(rng: Generator, view: SkinView, per_mm2: float, radius_mm: float) -> list[Mark]:
    """Dots without relief, as plugged pores are and as any pore is in cross-polarised light.

    They are grey to brown, faint to nearly black, soft or sharp at the edge, and scattered or in rows.
    """
    centres = (_in_rows if rng.random() < 0.3 else _spread_evenly)(rng, view, per_mm2)
    count, variety = len(centres), rng.uniform(0, 1) * (rng.random() < 0.7)
    usual = log_uniform(rng, 0.05, rng.choice([0.15, DEEPEST]))  # Faint ones take the most learning.
    density = np.minimum(usual * rng.lognormal(0, 0.6 * variety, count), DEEPEST)
    brown = rng.uniform(-0.7, 1.0)  # Shade is itself a little brown, so grey lies below 0.
    pores = Blobs(
        "pores",
        centres,
        radius_mm * rng.lognormal(0, 0.25 * variety, count),
        shade=density * (1 - brown),
        melanin=density * brown,
        aspect=1 + variety * rng.exponential(0.3, count),
        angle=rng.uniform(0, np.pi, count),
        edge=float(np.clip(log_uniform(rng, 1.0, 12.0), 1.7, 9.0)),
    )
    return [pores.apart(view.mm_per_px, 1.2)]


def draw_specks(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Lone dots of blood, or of faint pigment. A darker dot of pigment cannot be told from a pore."""
    centres = scatter(rng, view, count)
    count = len(centres)
    melanin = log_uniform(rng, 0.008, 0.025, count)
    blood = log_uniform(rng, 0.015, 0.06, count) * (rng.random(count) < 0.4)
    return [Blobs(None, centres, rng.uniform(0.12, 0.3, count), melanin=melanin, blood=blood, ragged=0.2)]


def _in_rows(rng: Generator, view: SkinView, per_mm2: float) -> Points:
    gap_px = per_mm2**-0.5 / view.mm_per_px
    x, y = np.meshgrid(*(np.arange(rng.uniform(0, gap_px), side - 1, gap_px) for side in view.size))
    return np.column_stack([x.ravel(), y.ravel()])[view.skin[y.astype(int), x.astype(int)].ravel()]


def _spread_evenly(rng: Generator, view: SkinView, per_mm2: float) -> Points:
    """Places that keep their distance, as follicles do."""
    count = round(1.5 * per_mm2 * skin_area_mm2(view))
    if not count:
        return np.empty((0, 2))
    return Blobs(None, scatter(rng, view, count), 0.22 / per_mm2**0.5).apart(view.mm_per_px, 1.0).centres
