"""Rendered surfaces: walls, wood, cloth, fur, print, heaps of shapes, lamps at night and smooth skin."""

import math
import string

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map


def smooth_noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Map:
    return cv2.resize(rng.standard_normal(cells, np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def skin_colour(rng: Generator) -> Array:
    red = rng.uniform(70, 245)
    green = red * rng.uniform(0.62, 0.88)
    return np.array([red, green, green * rng.uniform(0.7, 0.98)], np.float32)


def wall(rng: Generator, shape: tuple[int, ...], colour: Array) -> Array:
    grain = int(rng.integers(40, 200))
    shade = 1 + rng.uniform(0, 0.1) * smooth_noise(rng, shape, (3, 3))
    shade += rng.uniform(0, 0.04) * smooth_noise(rng, shape, (grain, grain))
    return (shade[..., None] * colour).clip(0, 255).astype(np.uint8)


def wood(rng: Generator, shape: tuple[int, ...]) -> Array:
    rings = np.arange(shape[1]) * rng.uniform(0.1, 0.8) + rng.uniform(1, 7) * smooth_noise(rng, shape, (4, 6))
    shade = (
        1
        + rng.uniform(0.03, 0.2) * np.sin(rings)
        + rng.uniform(0.02, 0.1) * smooth_noise(rng, shape, (6, 150))
    )
    for _ in range(rng.integers(4)):  # Knots
        centre, axes = rng.integers(min(shape[:2]), size=2).tolist(), rng.integers(3, 22, 2).tolist()
        cv2.ellipse(shade, centre, axes, 0, 0, 360, (rng.uniform(0.3, 0.8),), -1)
    return (cv2.blur(shade, (2, 3))[..., None] * skin_colour(rng)).clip(0, 255).astype(np.uint8)


def any_colour(rng: Generator) -> Array:
    """Black, white, grey, a pale tint or a strong colour, from 0 to 255."""
    choices = [
        rng.uniform(0, 45) * rng.uniform(0.7, 1, 3),
        255 - rng.uniform(0, 40) * rng.uniform(0.4, 1, 3),
        np.full(3, rng.choice([0, 255, rng.uniform(40, 220)])),
        rng.uniform(130, 255, 3),
        rng.uniform(0, 255, 3),
    ]
    return choices[rng.integers(len(choices))].astype(np.float32)


def write_on(rng: Generator, rgb: Array, lines: int) -> None:
    for _ in range(lines):
        text = "".join(rng.choice(list(string.ascii_letters + string.digits + "   "), rng.integers(2, 24)))
        at = rng.integers(-20, rgb.shape[1::-1]).tolist()
        ink = any_colour(rng).tolist()
        cv2.putText(rgb, text, at, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.2, 0.6), ink, 1, cv2.LINE_AA)


def cloth(rng: Generator, shape: tuple[int, ...], colour: Array) -> Array:
    """A fabric or paper with folds. Some are striped, checked, blotched or written on."""
    rgb = wall(rng, shape, colour)
    y, x = np.indices(shape[:2], np.float32)
    kind, turn, period = rng.random(), rng.uniform(0, math.pi), rng.uniform(3, 25)
    stripes = np.sin((x * math.cos(turn) + y * math.sin(turn)) * math.tau / period) > rng.uniform(0, 0.8)
    if kind < 0.08:
        rgb[stripes] = any_colour(rng)
    elif kind < 0.14:
        rgb[stripes ^ (np.sin((y * math.cos(turn) - x * math.sin(turn)) * math.tau / period) > 0)] //= 2
    elif kind < 0.24:
        rgb[smooth_noise(rng, shape, (int(rng.integers(8, 50)),) * 2) > rng.uniform(0, 1.3)] = any_colour(rng)
    elif kind < 0.32:
        write_on(rng, rgb, 30)
    return rgb


def _heap_of_shapes(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Overlapping discs and polygons of every size, whose statistics are close to those of natural scenes."""
    palette = [skin_colour(rng) if rng.random() < 0.5 else any_colour(rng) for _ in range(rng.integers(2, 7))]
    rgb = wall(rng, shape, palette[0])
    for radius in np.sort(rng.uniform(0.05, 1, rng.integers(4, 120)) ** -1.2 * rng.uniform(2, 6))[::-1]:
        colour = (palette[rng.integers(len(palette))] * rng.uniform(0.6, 1.15)).tolist()
        centre = rng.integers(shape[1::-1])
        if rng.random() < 0.6:
            axes = (radius * rng.uniform(0.4, 1.2, 2)).astype(int).tolist()
            cv2.ellipse(rgb, centre.tolist(), axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillPoly(rgb, [rng.normal(centre, radius, (4, 2)).astype(np.int32)], colour, cv2.LINE_AA)
    return rgb


def _diagram(rng: Generator, shape: tuple[int, ...]) -> Array:
    rgb = np.full((*shape[:2], 3), 255 - rng.uniform(0, 25) * rng.random(3), np.uint8)
    for _ in range(rng.integers(1, 8)):
        corners, ink = rng.integers(shape[1::-1], size=(2, 2)).tolist(), any_colour(rng).tolist()
        cv2.rectangle(rgb, corners[0], corners[1], ink, -1 if rng.random() < 0.3 else 1)
        curve = np.linspace(corners[0], corners[1], 30) + rng.normal(0, rng.uniform(0, 8), (30, 2))
        cv2.polylines(rgb, [curve.astype(np.int32)], False, ink, 1, cv2.LINE_AA)
    write_on(rng, rgb, int(rng.integers(15)))
    return rgb


def _hide(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Fur or scales in the colours of skin, with dark round eyes."""
    if rng.random() < 0.65:
        texture = smooth_noise(rng, shape, (int(rng.integers(10, 40)), int(rng.integers(80, 170))))
    else:
        texture = 1 - 2 * np.abs(smooth_noise(rng, shape, (int(rng.integers(20, 60)),) * 2))
    y, x = np.indices(shape[:2], np.float32)
    bend = rng.uniform(5, 25) * smooth_noise(rng, shape, (4, 4))
    texture = cv2.remap(texture, x + bend, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    shade = 0.85 + rng.uniform(0.06, 0.2) * texture + 0.15 * smooth_noise(rng, shape, (6, 6))
    rgb = (shade[..., None] * skin_colour(rng)).clip(0, 255).astype(np.uint8)
    for centre in rng.integers(shape[1::-1], size=(rng.integers(4), 2)).tolist():
        radius = int(rng.integers(3, 14))
        cv2.circle(rgb, centre, radius, any_colour(rng).tolist(), -1, cv2.LINE_AA)
        cv2.circle(rgb, centre, radius * 2 // 3, (15, 12, 10), -1, cv2.LINE_AA)
    return rgb


def scene_without_skin(rng: Generator, shape: tuple[int, ...]) -> Array:
    draw = [wood, _heap_of_shapes, _heap_of_shapes, _diagram, _hide, _hide][rng.integers(6)]
    return draw(rng, shape)


def night_scene(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Things in the dark, among the glow and the beams of coloured lamps."""
    lit = (smooth_noise(rng, shape, (4, 4)) + rng.uniform(-0.3, 0.8)).clip(0, 1)
    rgb = _heap_of_shapes(rng, shape) * lit[..., None]
    for _ in range(rng.integers(1, 5)):
        glow = (smooth_noise(rng, shape, (int(rng.integers(3, 9)),) * 2) - rng.uniform(0, 0.8)).clip(
            0, 1.2
        ) ** 2
        rgb += glow[..., None] * (skin_colour(rng) if rng.random() < 0.5 else any_colour(rng)) * 0.6
    beams, lamp = np.zeros(shape[:2], np.float32), rng.integers(shape[1::-1]).tolist()
    for end in rng.integers(shape[1::-1], size=(rng.integers(9), 2)).tolist():
        cv2.line(beams, lamp, end, (rng.uniform(30, 150),), int(rng.integers(1, 6)))
    return (rgb + cv2.GaussianBlur(beams, (0, 0), 1.5)[..., None]).clip(0, 255).astype(np.uint8)


def folded_skin(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Smooth skin with dots and deep lines side by side, which are not the gaps between fingers."""
    depth: Array = np.zeros(shape[:2], np.float32)
    turn, side = rng.uniform(0, math.pi), shape[0]
    along = np.linspace(-1, 1, 12)[:, None]
    for centre in rng.normal(rng.uniform(0, side, 2), side * rng.uniform(0.1, 0.4), (rng.integers(12), 2)):
        angle = rng.normal(turn, 0.15)
        cos, sin = math.cos(angle), math.sin(angle)
        line = centre + side * (
            along * (cos, sin) * rng.uniform(0.1, 0.6) + along**2 * (-sin, cos) * rng.normal(0, 0.04)
        )
        cv2.polylines(
            depth, [line.astype(np.int32)], False, (rng.uniform(0.05, 0.45),), int(rng.integers(1, 4))
        )
    depth[rng.random(depth.shape) < rng.uniform(-0.05, 0.1)] += 0.25
    depth = cv2.GaussianBlur(depth, (0, 0), rng.uniform(0.6, 1.6))
    shade = 1 - depth + rng.uniform(0, 0.6) * np.roll(depth, rng.integers(-2, 3, 2), (0, 1))
    return (wall(rng, shape, skin_colour(rng)) * shade[..., None]).clip(0, 255).astype(np.uint8)
