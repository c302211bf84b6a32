"""Training samples: labelled pictures under other light, at other sizes, with things drawn on them."""

import math
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Points
from cutis.face.shape import fit_mean_face, mirror_order
from cutis.face.skin import COVER, OTHER, PARTS, SKIN
from cutis.face.window import Window, transform
from cutis.training.skin_mask.covers import Scene, add_cover, add_lock_of_hair
from cutis.training.skin_mask.materials import (
    any_colour,
    folded_skin,
    night_scene,
    scene_without_skin,
    skin_colour,
    smooth_noise,
    wall,
)
from cutis.training.skin_mask.seeds import UNKNOWN

PICTURE_PX_PER_PX = (1.2, 2.0)  # Around the scale at which the network sees a face in use
USUAL_PX_PER_MM = 1.4  # In a picture without landmarks
COVERED_SHARE = 0.65
SMALL_COVERS_SHARE = 0.4


@dataclass(frozen=True)
class Picture:
    rgb: Array  # uint8
    labels: Array
    mesh: Points | None = None
    backdrop: Array | None = None  # uint8: 255 on a plain studio wall, which can be swapped.


@dataclass(frozen=True)
class Stage:
    """What changes from one step of training to another."""

    side_px: int
    small_covers: bool  # Draw more rulers, stickers and plasters.
    label_streaks: bool  # Streaks fill a crop beyond its picture. Label them like the edge that they repeat.
    look_alikes: bool  # Draw more things that look like a face or a covering and are not.


def _backdrop(rng: Generator, shape: tuple[int, ...]) -> Array:
    if rng.random() < 0.3:
        return scene_without_skin(rng, shape)
    colours = [skin_colour(rng), rng.uniform(0, 70) + rng.uniform(0, 15, 3), rng.uniform(0, 255, 3)]
    return wall(rng, shape, colours[rng.integers(3)])


def _add_blemishes(rng: Generator, scene: Scene) -> None:
    """Acne, freckles, moles, birthmarks and glare are skin, however large or many they are."""
    rgb, labels, px_per_mm = scene.rgb, scene.labels, scene.px_per_mm
    depth = np.zeros(labels.shape, np.uint8)
    kind = rng.random()
    many = kind < 0.65
    for centre in rng.choice(scene.skin, min(len(scene.skin), 3)):
        count, spread_mm = (rng.integers(60), 16) if many else (rng.integers(1, 6), rng.uniform(0, 5))
        for at in rng.normal(centre, spread_mm * px_per_mm, (count, 2)).astype(int).tolist():
            radius = round(rng.uniform(0.7, 4.5 if many else 6) * px_per_mm)
            cv2.circle(depth, at, radius, (rng.uniform(15, 95 if many else 120),), -1)
    stain = (
        cv2.GaussianBlur(depth, (0, 0), rng.uniform(0.6, 1.8) * px_per_mm)
        / np.float32(255)
        * (labels == SKIN)
    )
    stain = (stain * (1 + 0.15 * smooth_noise(rng, labels.shape, (40, 40))))[..., None]
    if kind > 0.88:
        rgb[:] = (rgb + (255 - rgb) * stain * 1.8).clip(0, 255)
    else:
        blood, melanin = np.array([rng.uniform(0.15, 0.6), 1, 0.85]), np.array([1.3, 1.6, 1.7])
        tint = blood if rng.random() < (0.75 if many else 0.4) else melanin
        rgb[:] = (rgb * (1 - stain * tint.astype(np.float32))).clip(0, 255)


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


def _window(rng: Generator, labels: Array, side_px: int, zoomed: bool) -> Window:
    skin = np.argwhere(labels[::8, ::8] == SKIN)[:, ::-1] * 8
    if zoomed and len(skin):  # A close-up or a part of the face
        centre, side = rng.choice(skin), side_px * rng.uniform(0.45, 1.2)
    else:
        middle = skin.mean(axis=0) if len(skin) else np.array(labels.shape[::-1]) / 2
        centre = rng.normal(middle, 32)
        side = side_px * (rng.uniform(*PICTURE_PX_PER_PX) if rng.random() < 0.9 else rng.uniform(2.1, 4.5))
    angle = rng.normal(0, 0.2) if rng.random() < 0.87 else rng.uniform(0, math.tau)
    return Window(centre[0], centre[1], side, angle, rng.random() < 0.5)


def _frame(rng: Generator, picture: Picture, window: Window, stage: Stage) -> Scene:
    to_picture, zoom = window.to_photo(stage.side_px), stage.side_px / window.side
    warp = partial(cv2.warpAffine, M=to_picture, dsize=(stage.side_px, stage.side_px))
    smoothly = partial(warp, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rgb = smoothly(cv2.GaussianBlur(picture.rgb, (0, 0), 0.35 / zoom * rng.uniform(0.4, 1.3)))
    border = cv2.BORDER_REPLICATE if stage.label_streaks else cv2.BORDER_CONSTANT
    labels = warp(
        picture.labels,
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST,
        borderMode=border,
        borderValue=(UNKNOWN,),
    )
    if picture.backdrop is not None and rng.random() < 0.75:
        behind = smoothly(picture.backdrop) / np.float32(255)
        rgb = cv2.blendLinear(_backdrop(rng, labels.shape), rgb, behind, 1 - behind)
    if picture.mesh is None:
        return Scene(rgb, labels, USUAL_PX_PER_MM * zoom, None)
    points = transform(cv2.invertAffineTransform(to_picture), picture.mesh[:, :2])
    mesh = np.column_stack([points, picture.mesh[:, 2] * zoom])
    mesh = mesh[mirror_order()] if window.flipped else mesh
    return Scene(rgb, labels, fit_mean_face(mesh).px_per_mm, mesh)


def _face_scene(rng: Generator, picture: Picture, stage: Stage) -> Scene:
    zoomed = rng.random() < (0.25 if picture.mesh is None else 0.08)
    scene = _frame(rng, picture, _window(rng, picture.labels, stage.side_px, zoomed), stage)
    if rng.random() < 0.35:
        _add_blemishes(rng, scene)
    if scene.mesh is not None and rng.random() < 0.1:
        _add_glasses(rng, scene.rgb, scene.labels, scene.mesh)
    if rng.random() < 0.1:
        add_lock_of_hair(rng, scene)
    return scene


def _bare_skin_scene(rng: Generator, picture: Picture, stage: Stage) -> Scene:
    """Skin with no sign of a face. It fills the frame, a round field, or a band like an arm."""
    scene = _frame(rng, picture, _window(rng, picture.labels, stage.side_px, rng.random() < 0.4), stage)
    if rng.random() < 0.15:  # Smooth skin looks like a plain wall of its colour.
        scene.rgb[:] = wall(rng, scene.labels.shape, skin_colour(rng))
    if stage.look_alikes and rng.random() < 0.45:
        scene.rgb[:] = folded_skin(rng, scene.labels.shape)
    scene = replace(scene, px_per_mm=rng.uniform(1.2, 3))
    if rng.random() < 0.5:
        _add_blemishes(rng, scene)
    if (kind := rng.random()) < 0.45:
        x, y = scene.axes_mm(rng.normal(stage.side_px / 2, 10, 2), rng.uniform(0, math.tau))
        from_middle = (np.hypot(x, y) if kind < 0.25 else np.abs(y)) * scene.px_per_mm
        inside = (rng.uniform(0.3, 0.6) * stage.side_px - from_middle) / rng.uniform(1, 8) + 0.5
        around = _backdrop(rng, x.shape) if rng.random() < 0.5 else any_colour(rng) * rng.choice([0, 1])
        scene.rgb[:] = around + (scene.rgb - np.float32(around)) * inside.clip(0, 1)[..., None]
        scene.labels[inside < 0.9] = OTHER
    return replace(scene)  # Forgets the cached skin, which has changed.


def _scene_without_face(rng: Generator, picture: Picture, stage: Stage) -> Scene:
    """A rendered scene, or an enlarged corner of a picture: hair, clothes and surroundings."""
    labels = np.full((stage.side_px, stage.side_px), OTHER, np.uint8)
    x, y = rng.choice([0.14, 0.86], 2) * picture.labels.shape[::-1]
    corner = _frame(rng, picture, Window(x, y, rng.uniform(70, 110), rng.integers(4) * math.pi / 2), stage)
    if rng.random() < 0.35 and not (corner.labels == SKIN).any():
        return Scene(corner.rgb, labels, 1.0, None)
    draw = night_scene if stage.look_alikes and rng.random() < 0.4 else scene_without_skin
    return Scene(draw(rng, labels.shape), labels, 1.0, None)


def _relight(rng: Generator, rgb: Array) -> Array:
    image = rgb / np.float32(255)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    # A face with the wrong colours must still be found, so that the user can be told what is wrong with it.
    kind = rng.random()
    image = grey + (image - grey) * (0 if kind < 0.04 else rng.uniform(0.65, 1.4))
    if kind > 0.975:
        image = image[..., ::-1]
    light = np.exp(rng.normal(-0.08, 0.22) + rng.uniform(0, 0.2) * smooth_noise(rng, rgb.shape, (2, 2)))
    image = image.clip(0, 1) ** rng.uniform(0.75, 1.4) * light[..., None]
    image *= np.exp(rng.normal(0, 0.06, 3)).astype(np.float32)
    image += max(rng.uniform(-0.012, 0.015), 0) * rng.standard_normal(grey.shape, np.float32)
    return image.clip(0, 1).astype(np.float32)


def _on_face_target(labels: Array) -> int:
    """Skin can be known for a face's only if the frame also shows a part of the face or its outline."""
    skin, parts, other = ((labels == each).mean() for each in (SKIN, PARTS, OTHER))
    return 1 if skin > 0.02 and (parts > 0.005 or other > 0.2) else UNKNOWN


def draw_sample(
    rng: Generator, faces: list[Picture], closeups: list[Picture], stage: Stage
) -> tuple[Array, Array, Array]:
    """An image from 0 to 1 with its channels first, each pixel's class, and each pixel's `ON_FACE` target."""
    kind, picture = rng.random(), faces[rng.integers(len(faces))]
    on_face = np.zeros((stage.side_px, stage.side_px), np.uint8)
    without_face, bare = (0.14, 0.12) if stage.look_alikes else (0.07, 0.09)
    if kind < without_face:
        scene = _scene_without_face(rng, picture, stage)
    elif kind < without_face + bare:
        scene = _bare_skin_scene(rng, closeups[rng.integers(len(closeups))], stage)
    else:
        scene = _face_scene(rng, picture, stage)
        on_face[:] = np.where(scene.labels == SKIN, _on_face_target(scene.labels), UNKNOWN)
    small_share, share = (SMALL_COVERS_SHARE, COVERED_SHARE) * np.array(0.6 if stage.look_alikes else 1)
    if stage.small_covers and rng.random() < small_share:
        for _ in range(rng.integers(1, 4)):
            add_cover(rng, scene, small=True)
    elif rng.random() < share:
        for _ in range(rng.choice([1, 1, 2, 3])):
            add_cover(rng, scene)
    on_face[(scene.labels == COVER) | (scene.labels == UNKNOWN)] = UNKNOWN
    return _relight(rng, scene.rgb).transpose(2, 0, 1), scene.labels, on_face
