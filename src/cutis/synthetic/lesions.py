"""Draws the parameters of acne and spots, and of the marks that only look like them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Points
from cutis.face.view import SkinView
from cutis.synthetic.fields import log_uniform, scatter, smooth_noise
from cutis.synthetic.scene import Mark, Texture
from cutis.synthetic.shapes import Blobs

# Sizes and densities follow the expert circles in the tuning half of ACNE04-v2: the median lesion is
# 1.3 mm in radius, those under 1 mm are barely red, and redness grows with size.
ACNE_RADIUS_MM = 1.25
ACNE_BLOOD_PER_MM = 0.07
ACNE_PALE_BELOW_MM = 0.55


def draw_acne(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Up to `count` raised lesions: comedones, papules, pustules and nodules."""
    centres = scatter(rng, view, count, rng.uniform(0, 0.7))
    lesions = replace(_inflamed(rng, centres), feature="acne").apart(view.mm_per_px, 0.9)
    count, radius, blood = len(lesions), lesions.each("radius_mm"), lesions.each("blood")

    def part(share: float | Array, size: Array, wander: float, **looks: Any) -> Blobs:
        offset = rng.normal(0, wander, (count, 2)) * radius[:, None] / view.mm_per_px
        blobs = Blobs(None, lesions.centres + offset, size, aspect=lesions.aspect, angle=lesions.angle)
        return replace(blobs, **looks).only(rng.random(count) < share)

    dome = radius * rng.uniform(0.55, 0.95, count)
    # A pale lesion is seen by its relief alone, so only a steep one would be counted.
    slope = rng.lognormal(0, 0.3, count) * np.interp(blood, (0, 0.08), (0.58, 0.42))
    tip = np.clip(radius * rng.uniform(0.2, 0.45, count), 0.25, 0.9)
    is_inflamed = blood > 0.04
    pus, crust = log_uniform(rng, 0.04, 0.2, count), log_uniform(rng, 0.05, 0.3, count)
    sebum = rng.exponential(0.015, count) * ~is_inflamed
    return [
        lesions,
        part(
            1.0, dome, 0.1, height_mm=dome * slope, shade=-sebum, edge=rng.uniform(2, 3, count), ragged=0.08
        ),
        part(0.4, radius * rng.uniform(1.5, 2.4, count), 0.25, blood=blood * 0.3, ragged=0.3),
        part(0.4, tip, 0.25, height_mm=tip * rng.uniform(0.3, 0.8, count), shade=-pus / 2, ragged=0.2),
        part(0.2, tip, 0.15, blood=-blood - pus / 3, shade=-pus / 2, height_mm=tip * 0.4, edge=3.0),
        part(0.15, tip, 0.2, blood=crust * is_inflamed, melanin=crust / 2, ragged=0.25),
    ]


def draw_flat_marks(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """What healed acne leaves: flat red marks, and pitted scars. Neither counts as acne."""
    marks = _inflamed(rng, scatter(rng, view, count, rng.uniform(0.3, 1.2)))
    count = len(marks)
    blood = 0.02 * rng.lognormal(0, 0.6, count) + marks.each("blood") * rng.uniform(0.3, 0.95, count)
    radius = marks.each("radius_mm") * rng.uniform(0.6, 1.1, count)
    is_pitted = rng.random(count) < rng.uniform(0, 0.3)
    return [
        replace(
            marks,
            radius_mm=radius,
            blood=blood,
            melanin=blood * rng.uniform(-0.1, 0.7, count),
            height_mm=-radius * rng.uniform(0.04, 0.2, count) * is_pitted,
            ragged=rng.uniform(0.05, 0.5, count),
            **_foreshortened(rng, count, 0.45),
        )
    ]


def _inflamed(rng: Generator, centres: Points) -> Blobs:
    """The colour of acne, without its relief."""
    count = len(centres)
    radius = np.clip(ACNE_RADIUS_MM * rng.lognormal(rng.normal(0, 0.15), 0.42, count), 0.55, 5.0)
    blood = ACNE_BLOOD_PER_MM * np.minimum(radius - ACNE_PALE_BELOW_MM, 2.6) * rng.lognormal(0, 0.55, count)
    return Blobs(
        None,
        centres,
        radius,
        blood=blood,
        melanin=blood * rng.normal(0.15, 0.25, count) + rng.normal(0, 0.01, count),
        shade=blood * rng.uniform(-0.05, 0.3, count),
        edge=rng.uniform(1.7, 2.8, count),
        ragged=rng.uniform(0, 0.25, count),
        **_foreshortened(rng, count, 0.22),
    )


def draw_spots(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Up to `count` freckles, lentigines, moles and patches."""
    centres = scatter(rng, view, count, rng.uniform(0, 0.6))
    count = len(centres)
    # Radius in mm, then density, as lowest and highest; then raggedness.
    freckle, lentigo, mole, patch = (
        (0.4, 1.1, 0.04, 0.2, 0.25),
        (0.9, 2.6, 0.045, 0.22, 0.35),
        (0.4, 1.8, 0.12, 0.7, 0.1),
        (2.5, 6.0, 0.05, 0.16, 0.4),
    )
    kind = rng.choice(4, count, p=(0.5, 0.24, 0.23, 0.03))
    small, large, faint, dark, ragged = np.array([freckle, lentigo, mole, patch])[kind].T
    radius = small * (large / small) ** rng.random(count)
    density = faint * (dark / faint) ** rng.random(count)
    grey, red = rng.uniform(0.1, 0.75, count), rng.uniform(-0.05, 0.3, count)
    spots = Blobs(
        "spots",
        centres,
        radius,
        melanin=density * (1 - grey) * (1 - red),
        blood=density * red,
        shade=density * grey * (1 - red),
        height_mm=radius * rng.uniform(0, 0.3, count) * (kind == 2) * (rng.random(count) < 0.35),
        edge=rng.uniform(2, 4, count),
        ragged=ragged * rng.uniform(0.4, 1.2, count),
        **_foreshortened(rng, count, 0.3),
    )
    return [spots.apart(view.mm_per_px, 1.2)]


def draw_raised_moles(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Large, warm brown domes: the spots that are most like acne."""
    centres = scatter(rng, view, count)
    count = len(centres)
    radius, density = log_uniform(rng, 1.0, 3.2, count), log_uniform(rng, 0.12, 0.6, count)
    moles = Blobs(
        "spots",
        centres,
        radius,
        melanin=density * rng.uniform(0.35, 0.7, count),
        blood=density * rng.uniform(0, 0.2, count),
        shade=density * 0.35,
        height_mm=radius * rng.uniform(0.05, 0.4, count),
        edge=rng.uniform(3, 6, count),
        ragged=rng.uniform(0, 0.2, count),
        **_foreshortened(rng, count, 0.2),
    )
    return [moles]


def draw_redness(rng: Generator, view: SkinView) -> list[Mark]:
    """Blotches of redness with no regular shape, where old marks have run together."""
    blotches = smooth_noise(rng, view, rng.uniform(1.5, 4), rng.uniform(1, 2)) + 0.5 * smooth_noise(
        rng, view, 1.0
    )
    amount = np.clip(blotches, 0, 1.5) * np.clip(smooth_noise(rng, view, 20.0) + 0.3, 0, 1)
    blood = amount * float(log_uniform(rng, 0.015, 0.08))
    return [Texture(blood=blood, melanin=blood * rng.uniform(0, 0.6))]


def draw_swellings(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Bumps too low and too pale for an expert to count."""
    marks = _inflamed(rng, scatter(rng, view, count, 0.5))
    radius = marks.each("radius_mm") * 0.75
    blood = np.minimum(marks.each("blood") * 0.3, 0.025)
    height = radius * rng.uniform(0.05, 0.22, len(marks))
    return [replace(marks, radius_mm=radius, blood=blood, melanin=0.0, shade=0.0, height_mm=height)]


def draw_goosebumps(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Raised follicles, which glint like comedones but are smaller and come in crowds."""
    centres = scatter(rng, view, count, 0.8)
    radius = rng.uniform(0.15, 0.38, len(centres))
    return [Blobs(None, centres, radius, height_mm=radius * rng.uniform(0.15, 0.6, len(centres)))]


def draw_texture(rng: Generator, view: SkinView, amount: float = 1.0) -> list[Mark]:
    """Mottling, and the fine relief that breaks a highlight into sparkles."""

    def mottle(grain_mm: float, most: float) -> Array:
        return smooth_noise(rng, view, grain_mm * rng.uniform(0.7, 1.5)) * (amount * rng.uniform(0, most))

    grain_mm = float(log_uniform(rng, 0.2, 0.7))
    relief = smooth_noise(rng, view, grain_mm, float(log_uniform(rng, 1, 3)))
    relief *= np.exp(0.4 * smooth_noise(rng, view, 14.0))
    slope = amount * float(log_uniform(rng, 0.02, 0.15))
    texture = Texture(
        melanin=mottle(1.2, 0.007) + mottle(4.0, 0.008),
        blood=mottle(1.5, 0.007) + mottle(6.0, 0.016),
        height_mm=relief * (slope * max(grain_mm, view.mm_per_px)) + mottle(3.0, 0.04),
    )
    return [texture]


def _foreshortened(rng: Generator, count: int, spread: float) -> dict[str, Any]:
    """Aspects and angles of marks on skin that is seen at a slant, all the same way."""
    aspect = np.exp(np.abs(rng.normal(0, spread, count)) + rng.exponential(0.12))
    return {"aspect": np.minimum(aspect, 3), "angle": rng.uniform(0, np.pi) + rng.normal(0, 0.7, count)}
