"""Training samples: labelled pictures under other light, at other sizes, with things drawn on them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map, Points
from cutis.face import anatomy
from cutis.face.shape import fit_mean_face
from cutis.face.skin import OTHER, PARTS, SKIN
from cutis.face.window import Window
from cutis.training.skin_mask.pictures import studio_wall
from cutis.training.skin_mask.seeds import UNKNOWN

SIDE_PX = 192


@dataclass(frozen=True)
class Picture:
    rgb: Array  # uint8
    labels: Array
    mesh: Points | None = None
    plain_backdrop: bool = False  # A light grey studio wall, which can be swapped.


def _noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Map:
    return cv2.resize(rng.standard_normal(cells, np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _skin_colour(rng: Generator) -> Array:
    red = rng.uniform(70, 245)
    green = red * rng.uniform(0.62, 0.88)
    return np.array([red, green, green * rng.uniform(0.7, 0.98)], np.float32)


def _wall(rng: Generator, shape: tuple[int, ...], colour: Array) -> Array:
    grain = int(rng.integers(40, 200))
    shade = 1 + rng.uniform(0, 0.1) * _noise(rng, shape, (3, 3))
    shade += rng.uniform(0, 0.04) * _noise(rng, shape, (grain, grain))
    return (shade[..., None] * colour).clip(0, 255).astype(np.uint8)


def _wood(rng: Generator, shape: tuple[int, ...]) -> Array:
    rings = np.arange(shape[1]) * rng.uniform(0.1, 0.8) + rng.uniform(1, 7) * _noise(rng, shape, (4, 6))
    shade = 1 + rng.uniform(0.03, 0.2) * np.sin(rings) + rng.uniform(0.02, 0.1) * _noise(rng, shape, (6, 150))
    for _ in range(rng.integers(4)):  # Knots
        centre, axes = rng.integers(min(shape[:2]), size=2).tolist(), rng.integers(3, 22, 2).tolist()
        cv2.ellipse(shade, centre, axes, 0, 0, 360, (rng.uniform(0.3, 0.8),), -1)
    return (cv2.blur(shade, (2, 3))[..., None] * _skin_colour(rng)).clip(0, 255).astype(np.uint8)


def _swap_backdrop(rng: Generator, rgb: Array) -> None:
    colour = [_skin_colour(rng), rng.uniform(0, 70) + rng.uniform(0, 15, 3), rng.uniform(0, 255, 3)]
    new = _wood(rng, rgb.shape) if rng.random() < 0.15 else _wall(rng, rgb.shape, colour[rng.integers(3)])
    wall = cv2.blur(cv2.dilate(studio_wall(rgb).astype(np.float32), np.ones((3, 3))), (3, 3))
    rgb[:] = cv2.blendLinear(new, rgb, wall, 1 - wall)


def _add_blemishes(rng: Generator, rgb: Array, labels: Array) -> None:
    """Acne and moles are skin, however many there are."""
    stain = np.full_like(rgb, 255)
    skin = np.argwhere(labels[::4, ::4] == SKIN)[:, ::-1] * 4
    for centre in rng.choice(skin, min(len(skin), 3)):
        for at in rng.normal(centre, 22, (rng.integers(30), 2)).astype(int).tolist():
            depth = rng.uniform(15, 85)
            tint = (0.2, 1, 0.9) if rng.random() < 0.8 else (1.3, 1.6, 1.8)
            cv2.circle(stain, at, int(rng.integers(1, 7)), [255 - depth * each for each in tint], -1)
    stained = cv2.multiply(rgb, cv2.GaussianBlur(stain, (0, 0), rng.uniform(0.7, 2)), scale=1 / 255)
    cv2.copyTo(stained, (labels == SKIN).view(np.uint8), rgb)


def _add_glasses(rng: Generator, rgb: Array, labels: Array, mesh: Points) -> None:
    fit = fit_mean_face(mesh)
    half_width, half_height, squareness = rng.uniform(23, 28), rng.uniform(13, 23), rng.uniform(0.4, 1)
    turn = np.linspace(0, 2 * math.pi, 40)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    rim = np.sign(circle) * np.abs(circle) ** squareness * (half_width, half_height) + (0, rng.uniform(1, 6))
    lens = np.column_stack([rim[:, 0] + half_width + 8, rim[:, 1], rim[:, 0] * 0.15 - 12])
    bridge = np.array([[0, -7, -17], [9, -4, -16]])
    arm = np.array([[2 * half_width + 8, -4, -8], [72, -3, 25], [74, 0, 80]])
    colour = rng.uniform(0, rng.choice([60, 220])) * rng.uniform(0.6, 1.1, 3)
    width = max(round(rng.uniform(0.6, 4.5) * fit.px_per_mm), 1)
    tint = rng.uniform(0.85, 1.1) if rng.random() < 0.85 else rng.uniform(0.1, 0.6)
    for side in (1, -1):
        shown = [lens, bridge, arm] if fit.pose.yaw * side < 5 else [lens, bridge]
        lines = [fit.place(line * (side, 1, 1))[:, :2].round().astype(np.int32) for line in shown]
        glass = cv2.fillPoly(np.zeros_like(labels), lines[:1], (1,))
        cv2.copyTo(cv2.convertScaleAbs(rgb, alpha=tint), glass, rgb)
        cv2.polylines(rgb, lines, False, colour.tolist(), width, cv2.LINE_AA)
        labels[(cv2.polylines(glass, lines, False, (1,), width + 3) > 0) & (labels == SKIN)] = PARTS


def _add_cover(rng: Generator, rgb: Array, labels: Array, donor: Picture, mesh: Points) -> None:
    """A bar, or hair and cloth from another picture, over part of the face."""
    centre = mesh[rng.choice([*anatomy.OUTLINE, *anatomy.OUTER_EYE_CORNERS]), :2]
    box = cv2.boxPoints((centre.tolist(), rng.uniform((60, 15), (200, 70)).tolist(), rng.uniform(0, 180)))
    cover = cv2.fillPoly(np.zeros_like(labels), [box.astype(np.int32)], (1,)) > 0
    if rng.random() < 0.3:
        rgb[cover] = rng.choice([0, 255])
    else:
        size = labels.shape[::-1]
        top = slice(len(donor.labels) // 3)
        cover &= cv2.resize(donor.labels[top], size, interpolation=cv2.INTER_NEAREST) == OTHER
        rgb[cover] = cv2.resize(donor.rgb[top], size)[cover]
    labels[cover] = OTHER


def _frame(rng: Generator, rgb: Array, labels: Array) -> tuple[Array, Array]:
    skin = np.argwhere(labels[::8, ::8] == SKIN)[:, ::-1] * 8
    kind = rng.random()
    if kind < 0.14 and len(skin):  # A close-up or a part of the face
        centre, side = rng.choice(skin), rng.uniform(60, 200)
    else:
        middle = skin.mean(axis=0) if len(skin) else np.array(labels.shape[::-1]) / 2
        centre, side = rng.normal(middle, 35), rng.uniform(220, 380) if kind < 0.88 else rng.uniform(400, 900)
    angle = rng.normal(0, 0.2) if rng.random() < 0.87 else rng.uniform(0, 2 * math.pi)
    to_picture = Window(centre[0], centre[1], side, angle, rng.random() < 0.5).to_photo(SIDE_PX)
    size, inverse = (SIDE_PX, SIDE_PX), cv2.WARP_INVERSE_MAP
    rgb = cv2.GaussianBlur(rgb, (0, 0), 0.35 * side / SIDE_PX * rng.uniform(0.5, 1.3))
    return (
        cv2.warpAffine(
            rgb, to_picture, size, flags=inverse | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        ),
        cv2.warpAffine(labels, to_picture, size, flags=inverse | cv2.INTER_NEAREST, borderValue=(UNKNOWN,)),
    )


def _relight(rng: Generator, rgb: Array) -> Array:
    image = rgb / np.float32(255)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    image = grey + (image - grey) * (0 if rng.random() < 0.05 else rng.uniform(0.65, 1.4))
    light = np.exp(rng.normal(-0.1, 0.22) + rng.uniform(0, 0.2) * _noise(rng, rgb.shape, (2, 2)))
    image = image.clip(0, 1) ** rng.uniform(0.75, 1.4) * light[..., None]
    image *= np.exp(rng.normal(0, 0.06, 3)).astype(np.float32)
    image += rng.uniform(0, 0.015) * rng.standard_normal(grey.shape, np.float32)
    return image.clip(0, 1)


def draw_sample(rng: Generator, faces: list[Picture], closeups: list[Picture]) -> tuple[Array, Array]:
    """An image from 0 to 1, channels first, and its labels."""
    kind, shape = rng.random(), (400, 400)
    if kind < 0.03:
        picture = Picture(_wood(rng, shape), np.full(shape, OTHER, np.uint8))
    elif kind < 0.05:  # Smooth skin in a close-up looks like this. A face needs more: see `face.skin`.
        picture = Picture(_wall(rng, shape, _skin_colour(rng)), np.full(shape, SKIN, np.uint8))
    else:
        pool = closeups if kind < 0.1 else faces
        picture = pool[rng.integers(len(pool))]
    rgb, labels = picture.rgb.copy(), picture.labels.copy()
    if picture.plain_backdrop and rng.random() < 0.75:
        _swap_backdrop(rng, rgb)
    if rng.random() < 0.3:
        _add_blemishes(rng, rgb, labels)
    if picture.mesh is not None and rng.random() < 0.14:
        _add_glasses(rng, rgb, labels, picture.mesh)
    if picture.mesh is not None and rng.random() < 0.12:
        _add_cover(rng, rgb, labels, faces[rng.integers(len(faces))], picture.mesh)
    rgb, labels = _frame(rng, rgb, labels)
    return _relight(rng, rgb).transpose(2, 0, 1), labels
