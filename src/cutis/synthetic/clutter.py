"""Draws what lies on a face and is no feature of its skin: hair, stubble, glasses, shadows and sheen."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Points
from cutis.face.view import SkinView
from cutis.synthetic.fields import log_uniform, scatter, smooth_noise
from cutis.synthetic.scene import Mark, Texture
from cutis.synthetic.shapes import Blobs, Stroke, curve


def arc(rng: Generator, start: Points, heading: float, length_px: float, curl: float) -> Points:
    """A path whose heading drifts by about `curl` radians along its length."""
    headings = heading + (rng.normal(0, curl / 5) + rng.normal(0, curl / 4, 5)).cumsum()
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * length_px / 5
    return curve(np.vstack([start, start + steps.cumsum(axis=0)]))


def draw_stray_hair(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Long single hairs and thin locks, which mostly fall the same way."""
    colour, fall = _hair_colour(rng), rng.normal(np.pi / 2, 0.7)
    hairs: list[Mark] = []
    for start in scatter(rng, view, count, 1.5):
        path = arc(
            rng, start, rng.normal(fall, 0.5), rng.uniform(12, 60) / view.mm_per_px, rng.uniform(0.2, 1.2)
        )
        width_mm = float(log_uniform(rng, 0.03, 0.2))
        hairs.append(
            Stroke(None, path, _to_a_point(path), width_mm, cover=rng.uniform(0.4, 1), colour=colour)
        )
    return hairs


def draw_combed_hair(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Fine hairs that sweep side by side in any direction, as they do along a hairline."""
    colour, heading = _hair_colour(rng), rng.choice([0, np.pi]) + rng.normal(0, 0.6)
    hairs: list[Mark] = []
    for root in scatter(rng, view, 1):
        for start in root + rng.normal(0, (10, 5), (count, 2)) / view.mm_per_px:
            path = arc(rng, start, rng.normal(heading, 0.15), rng.uniform(8, 50) / view.mm_per_px, 0.7)
            width_mm = float(
                log_uniform(rng, 0.025, 0.1 + 0.4 / count)
            )  # A few are locks, and many are down.
            hairs.append(
                Stroke(None, path, _to_a_point(path), width_mm, cover=rng.uniform(0.3, 1), colour=colour)
            )
    return hairs


def draw_fringe(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Long strands and locks of any natural colour, which are often swept across as wrinkles run."""
    level = float(log_uniform(rng, 0.03, 0.4) if rng.random() < 0.55 else rng.uniform(0.35, 1.6))
    colour = (level * rng.uniform(1, 1.7), level, level * rng.uniform(0.4, 1))
    heading = rng.choice([0, np.pi]) + rng.normal(0, rng.choice([0.2, 1.0]))
    hairs: list[Mark] = []
    for middle in scatter(rng, view, count):
        length_px = rng.uniform(25, 90) / view.mm_per_px
        path = arc(rng, middle, rng.normal(heading, 0.2), length_px, rng.uniform(0, 0.9))
        path += middle - path[len(path) // 2]
        strength = _to_a_point(path) ** rng.uniform(0, 1)
        width_mm = float(log_uniform(rng, 0.04, 0.4))
        hair = Stroke(None, path, strength, width_mm, cover=rng.uniform(0.5, 1.2), colour=colour)
        hairs.append(hair)
        if width_mm > 0.1 and rng.random() < 0.4:  # A lock frays towards its root, and casts a shadow.
            spread = np.linspace(1, 0, len(path))[:, None] / view.mm_per_px
            hairs += [
                replace(hair, path=path + spread * offset_mm, width_mm=width_mm / 2)
                for offset_mm in rng.normal(0, 1.5, (2, 2))
            ]
            fall_px = rng.normal((0, 0.7), 0.5) / view.mm_per_px
            hairs.append(Stroke(None, path + fall_px, strength, 3 * width_mm, shade=rng.uniform(0.01, 0.07)))
    return hairs


def draw_tufts(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Rows of short hairs, as at the edge of a brow, in lashes and at the hairline."""
    hairs: list[Mark] = []
    for root in scatter(rng, view, count):
        colour, heading = _hair_colour(rng), rng.uniform(0, 2 * np.pi)
        row = arc(rng, root, heading + rng.uniform(0.5, 1.5), rng.uniform(5, 20) / view.mm_per_px, 0.5)
        for start in rng.choice(row, 12):
            path = arc(rng, start, rng.normal(heading, 0.2), rng.uniform(3, 9) / view.mm_per_px, 0.5)
            hairs.append(Stroke(None, path, _to_a_point(path), 0.045, cover=0.9, colour=colour))
    return hairs


def draw_stubble(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Cut hairs: thinner, darker and greyer than pores."""
    centres = scatter(rng, view, count, 1.3)
    count = len(centres)
    aspect = float(log_uniform(rng, 1.5, 10)) * rng.uniform(0.6, 1.4, count)
    density = rng.uniform(0.35, 1.0, count)
    angle = rng.normal(rng.uniform(0, np.pi), 0.4, count)
    radius = 0.065 * np.sqrt(aspect)
    return [
        Blobs(
            None, centres, radius, shade=density, blood=-0.15 * density, aspect=aspect, angle=angle, edge=3.0
        )
    ]


def draw_glasses(rng: Generator, view: SkinView) -> list[Mark]:
    """A piece of a frame, and its shadow."""
    marks: list[Mark] = []
    for start in scatter(rng, view, 1):
        path = arc(rng, start, rng.choice([0, np.pi]) + rng.normal(0, 0.5), 70 / view.mm_per_px, 1.2)
        solid = np.ones(len(path))
        red, green, blue = log_uniform(rng, 0.03, 1.5) * rng.uniform(0.7, 1.3, 3)
        marks.append(Stroke(None, path, solid, rng.uniform(0.2, 0.9), cover=3.0, colour=(red, green, blue)))
        fall_px = rng.normal((0, 3), 1.5) / view.mm_per_px
        marks.append(Stroke(None, path + fall_px, solid, rng.uniform(1, 2), shade=rng.uniform(0, 0.12)))
    return marks


def draw_shadow(rng: Generator, view: SkinView) -> list[Mark]:
    """A cast shadow with a winding edge, hard or soft."""
    distance_mm = smooth_noise(rng, view, 45.0) * 35 - rng.uniform(0, 25)
    inside = 0.5 + 0.5 * np.tanh(distance_mm / float(log_uniform(rng, 0.6, 5)))
    return [Texture(shade=inside * rng.uniform(0.08, 0.4))]


def draw_sheen(rng: Generator, view: SkinView) -> list[Mark]:
    """Highlights that the skin's grain breaks into short, level streaks. They are strongest on dark skin."""
    grain_mm = float(log_uniform(rng, 0.4, 1.0))
    streaks = smooth_noise(rng, view, grain_mm, rng.uniform(1.5, 4.5)) + 0.6 * smooth_noise(
        rng, view, grain_mm
    )
    patches = np.clip(smooth_noise(rng, view, rng.uniform(15, 35)) - 0.2, 0, 1.2)
    shine = patches * (rng.uniform(0.5, 2) + streaks) * float(log_uniform(rng, 0.02, 0.1))
    return [Texture(shade=-shine, melanin=-shine * rng.uniform(0, 0.3))]


def _hair_colour(rng: Generator) -> tuple[float, float, float]:
    """Black or brown, or now and then blond or white."""
    level = float(log_uniform(rng, 0.03, 0.5)) if rng.random() < 0.85 else rng.uniform(1.3, 2.2)
    warmth = rng.uniform(1, 1.5)
    return level * warmth, level, level / warmth


def _to_a_point(path: Points) -> Array:
    return np.linspace(1, 0.05, len(path)) ** 0.4
