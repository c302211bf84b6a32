"""Things that lie on a face, rendered: masks, rulers, stickers, plasters, bars, mosaics and hands."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import SQUARE, Array, Map, Points
from cutis.face import anatomy
from cutis.face.shape import fit_mean_face
from cutis.face.skin import COVER, OTHER, PARTS, SKIN
from cutis.training.skin_mask.materials import any_colour, cloth, skin_colour, smooth_noise, wall
from cutis.training.skin_mask.seeds import UNKNOWN

# How often a covering has nearly the colour of the skin under it, so that only its form gives it away.
SKIN_LIKE_SHARE = 0.35

# A thing's colours from 0 to 255, and its signed distance: the millimetres to its edge, negative inside.
Thing = tuple[Array, Map]


@dataclass(frozen=True)
class Scene:
    """A framed sample. Things are drawn into its arrays."""

    rgb: Array  # uint8
    labels: Array
    px_per_mm: float
    mesh: Points | None

    @cached_property
    def skin(self) -> Points:
        return np.argwhere(self.labels[::4, ::4] == SKIN)[:, ::-1] * 4

    @cached_property
    def tone(self) -> Array:
        return np.median(self.rgb[self.skin[:, 1], self.skin[:, 0]], axis=0).astype(np.float32)

    def axes_mm(self, origin: Points, angle: float) -> tuple[Map, Map]:
        """Each pixel's coordinates from `origin`, along and across the direction `angle`."""
        y, x = (np.indices(self.labels.shape) - origin[1::-1, None, None]).astype(np.float32)
        cos, sin = math.cos(angle) / self.px_per_mm, math.sin(angle) / self.px_per_mm
        return x * cos + y * sin, y * cos - x * sin

    def anywhere(self, rng: Generator) -> tuple[Map, Map]:
        level = rng.random() < 0.4
        angle = rng.integers(2) * math.pi / 2 if level else rng.uniform(0, math.tau)
        return self.axes_mm(rng.choice(self.skin), angle)

    def at_eyes(self, rng: Generator) -> tuple[Map, Map]:
        if self.mesh is None:
            return self.anywhere(rng)
        right, left = self.mesh[list(anatomy.OUTER_EYE_CORNERS), :2]
        angle = 0.0 if rng.random() < 0.5 else math.atan2(*(left - right)[::-1])
        return self.axes_mm(rng.normal((right + left) / 2, 2), angle)


def _box(x: Map, y: Map, half_width: float, half_height: float, rounding: float = 0.0) -> Map:
    """The signed distance to a rectangle with rounded corners."""
    past_x, past_y = np.abs(x) - half_width + rounding, np.abs(y) - half_height + rounding
    return np.hypot(past_x.clip(0), past_y.clip(0)) + np.maximum(past_x, past_y).clip(max=0) - rounding


def _outline(scene: Scene, corners: Points) -> Map:
    """The signed distance to a polygon."""
    inside = cv2.fillPoly(np.zeros_like(scene.labels), [corners.round().astype(np.int32)], (1,))
    distance = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3) - cv2.distanceTransform(
        inside, cv2.DIST_L2, 3
    )
    return cv2.blur(distance.clip(-50, 50), (3, 3)) / np.float32(scene.px_per_mm)


def _colour(rng: Generator, scene: Scene, skin_like: float = SKIN_LIKE_SHARE) -> Array:
    if rng.random() > skin_like:
        return any_colour(rng)
    if rng.random() < 0.45:
        return skin_colour(rng)
    return (scene.tone * rng.uniform(0.8, 1.25) * rng.normal(1, 0.04, 3)).clip(0, 255).astype(np.float32)


def _face_mask(rng: Generator, scene: Scene) -> Thing:
    """Over the nose and mouth or slipped under the nose, with pleats, a seam or neither."""
    if scene.mesh is None:
        return _sheet(rng, scene)
    fit = fit_mean_face(scene.mesh)
    top = rng.uniform(10, 32) if rng.random() < 0.85 else rng.uniform(45, 60)
    width, chin, droop = rng.uniform(55, 78), rng.uniform(100, 135), rng.uniform(0, 18)
    half = [(0, top, -25), (25, top + droop / 2, -12), (width, top + droop, 25)]
    half += [(width - rng.uniform(0, 16), rng.uniform(75, 100), 25), (rng.uniform(20, 45), chin - 8, 0)]
    right = np.array([*half, (0, chin, -15), (0, 60, -45)])
    corners = fit.place(np.vstack([right, right * (-1, 1, 1)]))[:, :2].astype(np.float32)
    distance = _outline(scene, cv2.convexHull(corners)[:, 0])
    x, y = scene.axes_mm(fit.place(np.array([0, 65, -25])), math.atan2(*fit.rotation[1::-1, 0]))
    phase = (y + x**2 * rng.uniform(-0.001, 0.004)) / rng.uniform(10, 28) % 1
    pleats = [phase, np.abs(2 * phase - 1), phase < 0.12, np.abs(x) < 1, 0 * x][rng.integers(5)]
    shade = (1 - rng.uniform(0.03, 0.25) * pleats) * (1 - rng.uniform(0, 0.3) * (x / 80).clip(-1, 1) ** 2)
    if rng.random() < 0.6:  # Ear loops
        for side in (1, -1):
            if fit.pose.yaw * side < 10:
                ends = fit.place(np.array([half[2], (76, 2, 70)]) * (side, 1, 1))[:, :2]
                along, across = scene.axes_mm(ends.mean(axis=0), math.atan2(*(ends[1] - ends[0])[::-1]))
                distance = np.minimum(
                    distance, _box(along, across, math.dist(*ends) / 2 / scene.px_per_mm, 1.3)
                )
    return cloth(rng, x.shape, _colour(rng, scene)) * shade[..., None], distance


def _ruler(rng: Generator, scene: Scene) -> Thing:
    x, y = scene.anywhere(rng)
    half_length, half_height, step = rng.uniform(12, 70), rng.uniform(4, 13), rng.choice([1, 2, 2.5, 5, 10])
    colour = _colour(rng, scene, 0.25)
    ticks = (x / step % 1 < rng.uniform(0.2, 0.5)) & (y < -half_height * rng.uniform(0, 0.6))
    ticks = cv2.blur((ticks | ((x % 10 < 1) & (y < 0))).astype(np.float32), (2, 2))[..., None]
    ink = 20 if colour.mean() > 80 else 230
    return cloth(rng, x.shape, colour) * (1 - ticks) + ink * ticks, _box(x, y, half_length, half_height)


def _sticker(rng: Generator, scene: Scene) -> Thing:
    x, y = scene.anywhere(rng)
    radius, kind = rng.uniform(4, 9) if rng.random() < 0.5 else rng.uniform(8, 22), rng.random()
    if kind < 0.5:
        distance = np.hypot(x, y * rng.choice([1, rng.uniform(0.6, 1)])) - radius
    elif kind < 0.8:
        distance = _box(x, y, radius * rng.uniform(1, 1.8), radius, rng.uniform(0, 3))
    else:  # A star or a flower
        distance = np.hypot(x, y) - radius * (1.1 + 0.3 * np.cos(rng.integers(3, 7) * np.arctan2(y, x)))
    paint = cloth(rng, x.shape, _colour(rng, scene, 0.25))
    if rng.random() < 0.2:
        paint[distance < -radius * rng.uniform(0.2, 0.6)] = any_colour(rng)
    return paint, distance


def _plaster(rng: Generator, scene: Scene) -> Thing:
    x, y = scene.anywhere(rng)
    half_length, half_height = rng.uniform(12, 38), rng.uniform(5, 12)
    distance = _box(x, y, half_length, half_height, half_height * rng.uniform(0.1, 1))
    pad = _box(x, y, half_length * rng.uniform(0.25, 0.45), half_height * rng.uniform(0.6, 1)) < 0
    holes = (np.sin(x * 2) * np.sin(y * 2) > 0.6) & ~pad
    shade = 1 + rng.uniform(-0.12, 0.2) * pad - rng.uniform(-0.1, 0.25) * holes
    return wall(rng, x.shape, _colour(rng, scene, 0.8)) * shade[..., None], distance


def _sheet(rng: Generator, scene: Scene) -> Thing:
    """Anything else, such as a scarf, a dressing, a headband, a card or a phone."""
    x, y = scene.anywhere(rng)
    half_width, half_height = rng.uniform(15, 90), rng.uniform(10, 35)
    distance = _box(x, y - rng.uniform(0, 30), half_width, half_height, rng.uniform(0, 10))
    distance += rng.choice([0, 2, 6]) * smooth_noise(rng, x.shape, (7, 7))
    folds = 1 + rng.uniform(0, 0.12) * smooth_noise(rng, x.shape, (int(rng.integers(3, 25)), 4))
    return cloth(rng, x.shape, _colour(rng, scene)) * folds[..., None], distance


def _redacted_area(rng: Generator, scene: Scene) -> Map:
    kind = rng.random()
    if kind < 0.3:
        return _box(*scene.anywhere(rng), rng.uniform(12, 60), rng.uniform(7, 30))
    x, y = scene.at_eyes(rng)
    half_height = rng.uniform(7, 22)
    if kind < 0.42:  # One patch for each eye
        return _box(np.abs(x) - 32, y, rng.uniform(17, 26), half_height, half_height * rng.integers(2))
    return _box(x, y, rng.uniform(48, 85), half_height)


def _bar(rng: Generator, scene: Scene) -> Thing:
    return np.broadcast_to(_colour(rng, scene), scene.rgb.shape), _redacted_area(rng, scene)


def _mosaic(rng: Generator, scene: Scene) -> Thing:
    size = scene.labels.shape[::-1]
    if scene.mesh is not None and rng.random() < 0.2:  # Eyes are also hidden by blurring them.
        distance = _box(*scene.at_eyes(rng), rng.uniform(48, 70), rng.uniform(10, 20))
        return cv2.GaussianBlur(scene.rgb, (0, 0), rng.uniform(4, 9) * scene.px_per_mm), distance
    cells = max(round(size[0] / max(rng.uniform(3, 13) * scene.px_per_mm, 3)), 3)
    method = cv2.INTER_AREA if rng.random() < 0.7 else cv2.INTER_NEAREST
    coarse = cv2.resize(scene.rgb, (cells, cells), interpolation=method)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_NEAREST), _redacted_area(rng, scene)


def _hand(rng: Generator, scene: Scene) -> Thing:
    """One to five rounded fingers with creases and nails, on a palm or reaching out of the frame."""
    shape = scene.labels.shape
    upwards = rng.normal(-math.pi / 2, 0.7) if rng.random() < 0.7 else rng.uniform(0, math.tau)
    x, y = scene.axes_mm(rng.choice(scene.skin), upwards)  # The fingertips are at x = 0.
    y = y + rng.normal(0, 0.001) * x**2
    count, radius = rng.choice([1, 2, 3, 4, 4, 4, 5]), rng.uniform(5.5, 10)
    spread = max(rng.normal(0, 0.08), 0)
    length = rng.uniform(60, 95) if rng.random() < 0.7 else 250.0
    creases, nails = rng.uniform(-0.1, 0.2), rng.random() < 0.55
    height, shade, nail = np.zeros(shape, np.float32), np.ones(shape, np.float32), np.zeros(shape, bool)
    distance = np.full(shape, 99, np.float32)
    for place in np.arange(count) - (count - 1) / 2:
        along = x + float(abs(place) * rng.uniform(0, 9))
        across = y - float(place) * (1.95 * radius + spread * (x + length).clip(0, 90))
        finger = _box(along + length / 2 + 20, across, length / 2 + 20, radius, radius)
        distance = np.minimum(distance, finger)
        height = np.maximum(height, np.sqrt((radius**2 - (radius + finger) ** 2).clip(0)))
        shade[(finger < -1.5) & (-along % 27 > 25)] = 1 - max(creases, 0)
        nail |= _box(along + 8, across, 6, radius * 0.6, 3) < 0
    palm = _box(x + length + 100, y, 100, max(count, 4) * radius * 1.05, 25)
    height = np.maximum(height, np.sqrt((-palm * 10).clip(0, 150)))
    distance = np.minimum(distance, palm)
    height = cv2.GaussianBlur(height, (0, 0), rng.uniform(0.5, 1.5))
    slope_y, slope_x = np.gradient(height * scene.px_per_mm)
    lamp = rng.normal(0, 0.4, 2)
    lit = ((1 - lamp[0] * slope_x - lamp[1] * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)).clip(0, 1.2)
    shade *= (1 - rng.uniform(0.15, 0.6) * (1 - lit)) * (
        1 + rng.uniform(0, 0.04) * smooth_noise(rng, shape, (30, 30))
    )
    tone = (
        scene.tone * rng.uniform(0.88, 1.25) * rng.normal(1, 0.025, 3)
        if rng.random() < 0.75
        else skin_colour(rng)
    )
    paint = wall(rng, shape, tone) * shade[..., None] ** np.array([1, 1.15, 1.2]) ** rng.integers(2)
    if nails:
        paint[nail] = any_colour(rng) if rng.random() < 0.25 else tone * 0.6 + (95, 75, 75)
    return paint, distance


# Each kind with its share of the coverings.
KINDS = {
    _face_mask: 0.16,
    _ruler: 0.08,
    _sticker: 0.14,
    _plaster: 0.12,
    _sheet: 0.08,
    _bar: 0.1,
    _mosaic: 0.13,
    _hand: 0.19,
}
SMALL_KINDS = {_ruler: 0.3, _sticker: 0.35, _plaster: 0.35}


def add_cover(rng: Generator, scene: Scene, small: bool = False) -> None:
    """Draws one covering on the scene's skin, and labels it."""
    if not len(scene.skin):
        return
    kinds = SMALL_KINDS if small else KINDS
    draw = list(kinds)[rng.choice(len(kinds), p=list(kinds.values()))]
    paint, distance = draw(rng, scene)
    opacity = (0.5 - distance * scene.px_per_mm / rng.uniform(1, 1.6)).clip(0, 1).astype(np.float32)
    under = scene.rgb.astype(np.float32)
    if draw not in (_bar, _mosaic) and rng.random() < 0.6:
        # A real thing shares the face's light and casts a shadow.
        light = cv2.blur(under[..., 1], (41, 41))
        paint = paint * ((light + 20) / (scene.tone[1] + 20)).clip(0.5, 1.3)[..., None] ** rng.uniform(0, 0.7)
        shadow = cv2.GaussianBlur(
            np.roll(opacity, rng.integers(-2, 3, 2), (0, 1)), (0, 0), rng.uniform(0.7, 3)
        )
        under *= 1 - rng.uniform(0, 0.45) * shadow[..., None]
    scene.rgb[:] = (under + (paint - under) * opacity[..., None]).clip(0, 255)
    covered = cv2.dilate((opacity > 0.5).view(np.uint8), SQUARE) > 0
    if draw is _mosaic:  # It hardly shows on a plain background.
        covered &= np.isin(scene.labels, (SKIN, PARTS, COVER))
    scene.labels[covered & (scene.labels != UNKNOWN)] = COVER


def add_lock_of_hair(rng: Generator, scene: Scene) -> None:
    """Strands that fall over the skin from outside it. Skin that shows between a few hairs stays skin."""
    if not len(scene.skin):
        return
    tip, reach = rng.choice(scene.skin[: len(scene.skin) // 2 + 1]), rng.uniform(50, 90) * scene.px_per_mm
    root = tip + reach * np.array([rng.normal(0, 0.4), -1])
    bow, width = rng.normal(0, 0.12) * reach, rng.uniform(1, 9) * scene.px_per_mm
    hairs = np.zeros(np.multiply(scene.labels.shape, 2), np.uint8)
    for _ in range(rng.integers(8, 60)):
        along = np.linspace(0, rng.uniform(0.7, 1), 10)[:, None]
        strand = root + (tip - root) * along + np.sin(along * math.pi) * (bow, 0)
        strand += rng.normal(0, width, 2) * (1 - along / 2) + rng.normal(0, width / 2, 2) * along
        cv2.polylines(hairs, [(2 * strand).astype(np.int32)], False, (int(rng.integers(150, 256)),))
    opacity = cv2.resize(hairs, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / np.float32(255)
    colour = scene.tone * rng.uniform(0.05, 0.4)
    scene.rgb[:] = scene.rgb + (colour - scene.rgb) * opacity[..., None]
    density = cv2.blur(opacity, (5, 5))
    scene.labels[(density > 0.22) & (scene.labels == SKIN)] = OTHER
