"""Random damage to the nose and upper lip of a normal face, which the networks learn to undo or to ignore.

It is a mixture of pulls, transplants, blots and strokes, most of which no real lip has. The anomalies on
which the networks are measured are drawn by other code, in benchmarks/cleft_anomalies.py.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map, Points, Rgb
from cutis.synthetic.fields import log_uniform

UPPER_LIP_EDGE = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]  # Where it meets the mouth's opening
MOUTH_OPENING = [*UPPER_LIP_EDGE, 324, 318, 402, 317, 14, 87, 178, 88, 95]
NOSE_BASE, LOWER_LIP_MIDDLE, BOW_PEAKS = 2, 15, [37, 267]
FLESH = np.array([1.0, 0.55, 0.55], np.float32)
SCAR_TINTS = np.array([(0.85, 1, 1.1), (-0.2, -1.1, -1), (-0.9, -1.1, -1.2)], np.float32)  # Pale, red, brown


@dataclass(frozen=True)
class Site:
    """A crooked line from under the nose to the edge of the upper lip, and coordinates along it."""

    x: Map  # Of each pixel
    y: Map
    across_mm: Map  # From the line; positive away from the midline.
    down: Map  # 0 under the nose, 1 at the lip's edge
    edge_y: Map  # Of the lip's edge, in each column
    top: Points
    foot: Points
    side: int
    mm_per_px: float


def draw_site(
    rng: Generator,
    landmarks: Points,
    pixels: int,
    mm_per_px: float,
    side: int,
    offsets_mm: tuple[float, float] = (1, 12),
) -> Site:
    steps = np.arange(pixels, dtype=np.float32)
    x, y = np.meshgrid(steps, steps)
    edge = landmarks[UPPER_LIP_EDGE][np.argsort(landmarks[UPPER_LIP_EDGE, 0])]
    edge_y = np.interp(steps, *edge.T).astype(np.float32)
    offset = side * rng.uniform(*offsets_mm) / mm_per_px
    top = landmarks[NOSE_BASE] + (offset, rng.uniform(-3, 1) / mm_per_px)
    foot_x = edge[len(edge) // 2, 0] + offset + rng.normal(0, 2.5) / mm_per_px
    foot = np.array([foot_x, max(np.interp(foot_x, steps, edge_y), top[1] + 4)])
    along = (steps - top[1]) / (foot[1] - top[1])
    line = top[0] + along * (foot[0] - top[0]) + _wave(rng, along) * rng.uniform(0, 1.5) / mm_per_px
    across_mm = (side * mm_per_px * (x - line[:, None])).astype(np.float32)
    down = ((y - top[1]) / np.maximum(edge_y - top[1], 4)).astype(np.float32)
    return Site(x, y, across_mm, down, edge_y, top, foot, side, mm_per_px)


def damage(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float, donor: Rgb) -> Rgb:
    """`landmarks` are in the picture's pixels. `donor` is another face, of the same size, to cut from."""
    first = int(rng.choice([-1, 1]))
    kind = rng.choice(["stroke", "pull", "blot", "slit"], p=[0.24, 0.32, 0.3, 0.14])
    lip = cv2.getRectSubPix(picture, (3, 3), tuple(landmarks[LOWER_LIP_MIDDLE])).mean(axis=(0, 1))
    clean = picture
    for side in (first, -first)[: 1 + (rng.random() < 0.25)]:
        site = draw_site(rng, landmarks, len(picture), mm_per_px, side)
        reach = rng.uniform(0.12, 1.3)  # How far up the lip the damage goes.
        if kind != "stroke" and rng.random() < 0.6 * reach:
            picture = _push(rng, picture, site)
        if kind == "pull" or (kind == "blot" and rng.random() < 0.4):
            picture = _pull(rng, picture, site, reach, _filling(rng, clean, donor, lip))
        if kind == "slit":
            picture = _slit(rng, picture, clean, site, reach, landmarks)
        if kind == "blot":
            picture = _blot(rng, picture, site, reach, _filling(rng, clean, donor, lip), lip)
        if kind == "stroke" or rng.random() < 0.3:
            picture = _stroke(rng, picture, site)
    return picture.clip(0, 1)


def scar(rng: Generator, picture: Rgb, landmarks: Points, mm_per_px: float, donor: Rgb) -> Rgb:
    """As `damage`, but with one faint stroke alone."""
    site = draw_site(rng, landmarks, len(picture), mm_per_px, int(rng.choice([-1, 1])))
    return _stroke(rng, picture, site, strongest=0.2).clip(0, 1)


def repair(
    rng: Generator,
    picture: Rgb,
    landmarks: Points,
    mm_per_px: float,
    donor: Rgb,
    side: int | None = None,
    stepped_share: float = 0.45,
) -> Rgb:
    """What surgery leaves: a scar along a philtral ridge, often with a stepped lip or an uneven nostril."""
    site = draw_site(rng, landmarks, len(picture), mm_per_px, side or int(rng.choice([-1, 1])), (3.5, 9))
    stepped = rng.random() < stepped_share
    if stepped:
        picture = _step(rng, picture, site, float(landmarks[BOW_PEAKS, 1].mean()))
    if rng.random() < 0.25:
        picture = _push(rng, picture, site, rng.uniform(0.2, 0.6))
    if not stepped or rng.random() < 0.85:
        picture = _healed_line(rng, picture, site)
    return picture.clip(0, 1)


def blend(picture: Rgb, over: Array, opacity: Map) -> Rgb:
    return picture + (over - picture) * opacity.clip(0, 1)[..., None]


def _wave(rng: Generator, along: Array) -> Array:
    return np.sin(along * rng.uniform(2, 9) + rng.uniform(0, 2 * math.pi))


def mottle(rng: Generator, pixels: int) -> Map:
    coarse = rng.standard_normal((rng.integers(8, 30),) * 2, np.float32)
    return cv2.resize(coarse, (pixels, pixels), interpolation=cv2.INTER_CUBIC)


def _moved(picture: Rgb, x: Map, y: Map) -> Rgb:
    x, y = x.astype(np.float32), y.astype(np.float32)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _filling(rng: Generator, picture: Rgb, donor: Rgb, lip: Array) -> Rgb:
    """What shows through a hole: shadow, flesh, or a turned piece of another mouth."""
    pixels, level = len(picture), float(picture[::4, ::4, 0].mean())
    if rng.random() < 0.3:
        centre = pixels * rng.normal((0.5, 0.62), 0.05)
        turn = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), rng.uniform(0.9, 1.8))
        piece = cv2.warpAffine(donor, turn, (pixels, pixels), borderMode=cv2.BORDER_REFLECT)
        return piece * FLESH ** rng.uniform(0, 0.8) * rng.uniform(0.3, 1.1)
    colour = lip if rng.random() < 0.3 else (level + 0.7) / 2 * FLESH ** rng.uniform(0.3, 2)
    shade = float(log_uniform(rng, 0.08, 1)) * np.exp(mottle(rng, pixels) * rng.uniform(0, 0.6))
    return np.minimum(shade, 1.2)[..., None] * colour


def _push(rng: Generator, picture: Rgb, site: Site, strength: float = 1.0) -> Rgb:
    """Drags a nostril outwards and down."""
    x, y = site.top + np.array([site.side * rng.uniform(3, 12), rng.uniform(-6, 0)]) / site.mm_per_px
    bump = np.exp(-((site.x - x) ** 2 + (site.y - y) ** 2) * (site.mm_per_px / rng.uniform(8, 13)) ** 2)
    bump /= site.mm_per_px / strength
    return _moved(picture, site.x - site.side * rng.uniform(1, 7) * bump, site.y - rng.uniform(-1, 5) * bump)


def _step(rng: Generator, picture: Rgb, site: Site, border_y: float) -> Rgb:
    """Slides the border of the lip up or down on one side of the site."""
    beside_mm = site.across_mm * rng.choice([1, 1, -1])
    along = (beside_mm / site.mm_per_px + 0.5).clip(0, 1) * np.exp(-np.abs(beside_mm) / rng.uniform(4, 12))
    near = np.exp(-np.square((site.y - border_y) * site.mm_per_px / rng.uniform(3.5, 6)))
    lift_px = rng.uniform(1, 3) * rng.choice([1, 1, 1, -1]) / site.mm_per_px
    return _moved(picture, site.x, site.y + lift_px * along * near)


def _healed_line(rng: Generator, picture: Rgb, site: Site) -> Rgb:
    """A faint line of uneven strength that is pale, red or brown, and may be raised or sunken."""
    across = site.across_mm / float(log_uniform(rng, 0.6, 1.5))
    start, end = rng.uniform(-0.1, 0.2), rng.uniform(0.6, 1.0)
    line = np.exp(-np.square(across)) * (np.minimum(site.down - start, end - site.down) * 8).clip(0, 1)
    line *= 1 + rng.uniform(0, 0.3) * _wave(rng, site.down)
    tint = SCAR_TINTS[rng.choice(3, p=[0.5, 0.35, 0.15])] + rng.normal(0, 0.12, 3).astype(np.float32)
    relief = np.float32(rng.normal(0, 1) * (rng.random() < 0.3)) * across[..., None]
    return picture * (1 + float(log_uniform(rng, 0.06, 0.22)) * line[..., None] * (tint + relief))


def _pull(rng: Generator, picture: Rgb, site: Site, reach: float, filling: Rgb) -> Rgb:
    """Pulls the lip up to a peak, with a different slope on each side."""
    width_mm = np.where(site.across_mm > 0, *np.asarray(log_uniform(rng, 1.5, 9, 2), np.float32))
    tent = min(reach, 0.95) * np.exp(-(np.abs(site.across_mm / width_mm) ** rng.uniform(0.9, 2)))
    source = np.where((site.down > 0) & (site.down < 1), np.minimum(site.down / (1 - tent), 1), site.down)
    height = np.maximum(site.edge_y - site.top[1], 4)
    pulled = _moved(picture, site.x, site.top[1] + source * height)
    gap = np.minimum((site.down - 1 + tent) * height, (1 - site.down) * height + 1) * (tent > 0.04)
    return blend(pulled, filling, gap * rng.uniform(0.4, 1)) if rng.random() < 0.8 else pulled


def _span(rng: Generator, site: Site, reach: float, half_mm: float) -> Map:
    """Millimetres inside a ragged wedge or band that stands on the lip's edge; negative outside."""
    height = (site.down - 1 + reach) / reach
    taper = rng.uniform(0, 1) ** 0.5
    half = half_mm * (1 - taper + taper * height.clip(0, 1.2) ** rng.uniform(0.5, 2))
    inside = half - np.abs(site.across_mm) + mottle(rng, len(height)) * rng.uniform(0, 0.12) * half_mm
    lip_mm = (site.foot[1] - site.top[1]) * site.mm_per_px
    return np.minimum(inside, np.minimum(height * reach, rng.uniform(1, 1.25) - site.down) * lip_mm)


def _blot(rng: Generator, picture: Rgb, site: Site, reach: float, filling: Rgb, lip: Array) -> Rgb:
    inside_mm = _span(rng, site, reach, float(log_uniform(rng, 1.2, 4 + 6 * reach)))
    soft_mm = float(log_uniform(rng, 0.5, 2))
    if rng.random() < 0.6:
        rim = (inside_mm + rng.uniform(0.5, 4)) / rng.uniform(0.8, 3) * (site.down < 1)
        colour = lip * FLESH ** rng.uniform(-0.1, 0.4) * rng.uniform(0.75, 1.3)
        picture = blend(picture, colour, rim.clip(0, rng.uniform(0.5, 1)))
    return blend(picture, filling, inside_mm / soft_mm + 0.5)


def _slit(rng: Generator, picture: Rgb, clean: Rgb, site: Site, reach: float, landmarks: Points) -> Rgb:
    """Pastes in a piece of the face's own mouth, rotated upright, to make a slit with a lip on each side."""
    reach = max(reach, 0.4)
    x, y = landmarks[UPPER_LIP_EDGE[int(rng.integers(2, 9))]]
    across = site.across_mm / site.mm_per_px * rng.choice([-1, 1]) * rng.uniform(0.9, 2.2)
    piece = _moved(clean, x + (site.y - site.foot[1]) * rng.choice([-1, 1]), y + across)
    return blend(picture, piece, _span(rng, site, reach, rng.uniform(3, 8)) / rng.uniform(1, 3))


def _stroke(rng: Generator, picture: Rgb, site: Site, strongest: float = 0.4) -> Rgb:
    """A line that is paler, darker, redder or raised."""
    across = site.across_mm / float(log_uniform(rng, 0.45, 1.8))
    start, end = rng.uniform(-0.1, 0.25), rng.uniform(0.6, 1.05)
    line = np.exp(-np.square(across)) * (np.minimum(site.down - start, end - site.down) * 10).clip(0, 1)
    strength = float(log_uniform(rng, 0.06, strongest))
    pale, red, raised = rng.dirichlet([1.2, 0.8, 0.6]) ** 0.5 * (rng.choice([-1, 1]), 1, rng.choice([-2, 2]))
    tint = np.float32(pale) + np.float32(2 * red) * (FLESH - 0.9)
    return picture * (1 + strength * line[..., None] * (tint + np.float32(raised) * across[..., None]))
