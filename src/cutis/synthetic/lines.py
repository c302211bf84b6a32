"""Draws wrinkles where a face has them, and the way that they run there."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cutis.arrays import Points
from cutis.face.shape import landmark_weights
from cutis.face.view import SkinView
from cutis.synthetic.clutter import arc
from cutis.synthetic.fields import log_uniform, scatter
from cutis.synthetic.scene import Mark
from cutis.synthetic.shapes import Stroke, curve

Knots = tuple[tuple[float, float], ...]
CLOSEST_LINES_MM = 1.6


@dataclass(frozen=True)
class Family:
    """Lines that lie between two outermost ones, in millimetres on the left half of the mean face."""

    first: Knots
    last: Knots
    share: float  # Of all lines.
    width_mm: tuple[float, float]
    fold: float = 0.3  # The most that the skin overhangs the line.

    def knots(self, between: float) -> Points:
        return np.multiply(self.first, 1 - between) + np.multiply(self.last, between)


FAMILIES = {
    "forehead": Family(
        ((-52, -26), (-32, -33), (0, -26), (32, -33), (52, -26)),
        ((-45, -55), (-25, -64), (0, -65), (25, -64), (45, -55)),
        0.26,
        (0.3, 1.2),
    ),
    "frown": Family(((0, -34), (0, -22), (0, -10)), ((11, -34), (7, -22), (10, -9)), 0.08, (0.3, 1.2)),
    "bridge": Family(((-9, -9), (0, -10), (9, -9)), ((-8, 3), (0, 1), (8, 3)), 0.03, (0.2, 0.5)),
    "crows_feet": Family(
        ((51, 0), (57, -3), (63, -10)), ((47, 10), (56, 18), (60, 33)), 0.2, (0.22, 0.7), 0.7
    ),
    "under_eye": Family(
        ((18, 9), (27, 13), (39, 13), (51, 8)),
        ((17, 12), (26, 23), (41, 27), (54, 19)),
        0.14,
        (0.25, 0.8),
        0.9,
    ),
    "nasolabial": Family(
        ((19, 34), (25, 45), (31, 58), (31, 74)),
        ((20, 30), (31, 42), (40, 58), (37, 82)),
        0.08,
        (0.4, 1.2),
        1.0,
    ),
    "cheek": Family(((40, 50), (42, 68), (33, 96)), ((57, 32), (57, 58), (47, 86)), 0.07, (0.4, 1.2), 0.8),
    "marionette": Family(
        ((26, 70), (27, 80), (24, 96)), ((30, 66), (35, 78), (33, 96)), 0.04, (0.3, 0.9), 0.9
    ),
    "lip": Family(((2, 49), (2, 53), (2, 58)), ((24, 50), (22, 55), (20, 60)), 0.03, (0.18, 0.4)),
    "chin": Family(((-18, 92), (0, 87), (18, 92)), ((-16, 97), (0, 92), (16, 97)), 0.02, (0.3, 0.9), 0.8),
}
SOFT_FAMILIES = ("nasolabial", "cheek", "frown")


def draw_wrinkles(rng: Generator, view: SkinView, count: int, depth: float = 1.0) -> list[Mark]:
    """Up to `count` lines: by anatomy on a face, and side by side on skin without landmarks."""
    if view.landmarks is None:
        heading = rng.uniform(0, np.pi)
        courses = [
            (
                arc(rng, start, rng.normal(heading, 0.2), rng.uniform(10, 45) / view.mm_per_px, 0.5),
                (0.2, 0.7),
                0.5,
            )
            for start in scatter(rng, view, count)
        ]
    else:
        families = list(FAMILIES.values())
        chances = rng.dirichlet([25 * family.share for family in families])
        courses = [
            (_on_face(rng, family, view.landmarks), family.width_mm, family.fold)
            for family in (families[index] for index in rng.choice(len(families), count, p=chances))
        ]
    lines: list[Mark] = []
    taken = np.empty((0, 2))
    for path, widths_mm, fold in courses:
        gaps = np.linalg.norm(path[::8, None] - taken, axis=2).min(axis=1, initial=np.inf)
        if np.mean(gaps * view.mm_per_px < CLOSEST_LINES_MM) < 0.3:
            lines.append(_groove(rng, path, view.mm_per_px, float(log_uniform(rng, *widths_mm)), fold, depth))
            taken = np.vstack([taken, path[::4]])
    return lines


def draw_soft_folds(rng: Generator, view: SkinView, count: int) -> list[Mark]:
    """Up to `count` broad furrows with no sharp crease, beside the mouth or between the brows."""
    if view.landmarks is None:
        return []
    families = (FAMILIES[name] for name in rng.choice(SOFT_FAMILIES, count))
    return [
        _groove(
            rng,
            _on_face(rng, family, view.landmarks),
            view.mm_per_px,
            rng.uniform(0.9, 1.8),
            family.fold,
            1.0,
        )
        for family in families
    ]


def _on_face(rng: Generator, family: Family, landmarks: Points) -> Points:
    knots = family.knots(rng.random()) * (rng.choice([-1, 1]), 1)
    knots += rng.normal(0, 0.012 * np.ptp(knots, axis=0).max() + 0.3, knots.shape)
    path = curve(landmark_weights(knots) @ landmarks)
    length = max(int(len(path) * rng.uniform(0.55, 1)), 2)
    start = rng.integers(len(path) - length + 1)
    return path[start : start + length]


def _groove(
    rng: Generator, path: Points, mm_per_px: float, width_mm: float, fold: float, depth: float
) -> Stroke:
    """A wrinkle along `path`. Unlike a hair it wavers, comes and goes, and fades at both ends."""
    along = np.linspace(0, 1, len(path))
    length_mm = len(path) * 0.7 * mm_per_px

    def waver(every_mm: float) -> Points:
        knots = int(length_mm / every_mm) + 2
        return np.interp(along, np.linspace(0, 1, knots), rng.normal(size=knots))

    wander = np.column_stack([waver(2.5) + 2 * waver(8), waver(2.5) + 2 * waver(8)])
    strength = np.sin(np.pi * along).clip(0) ** rng.uniform(0.25, 0.7) * (
        0.85 + 0.14 * waver(2) + 0.16 * waver(7)
    )
    shade = depth * float(log_uniform(rng, 0.03, 0.22))
    return Stroke(
        "wrinkles",
        path + wander * rng.uniform(0.03, 0.15) / mm_per_px,
        strength.clip(0, 1.2),
        width_mm,
        shade=shade,
        depth_mm=width_mm * shade * rng.uniform(1.5, 8),
        fold=fold * rng.uniform(-1, 1),
    )
