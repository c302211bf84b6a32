"""Training scenes: real skin, rendered marks, a camera, and the targets that go with them."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import SQUARE, Array, Map, Mask
from cutis.face.view import SkinView
from cutis.features.classical import filter_score
from cutis.features.encoding import local_contrast
from cutis.features.kinds import FEATURES, Feature
from cutis.synthetic.camera import draw_camera, draw_retake, photograph
from cutis.synthetic.light import draw_light
from cutis.synthetic.scene import Mark, paint, record, record_lesions
from cutis.synthetic.shapes import Blobs, blob_pixels
from cutis.training.centres import centre_map
from cutis.training.shipped.sources import Source
from cutis.training.shipped.tasks import Task

ENOUGH_SKIN = 0.6
OFF_SKIN_WEIGHT = 0.15  # Real hair, lashes and lips teach too, should a skin mask let them through.
PEAK_WEIGHT = 4.0  # Centres are rare, and would otherwise be learnt slowly.
FAR_FROM_LESION_WEIGHT = 0.005  # A lesion's area matters only once its centre has been found.
# Spots and pores fade into plain skin without a break. For a mark of the radius given first, the target
# rises between two optical densities, so that the threshold sets how plain a mark must be to count.
PLAINNESS: dict[Feature | None, tuple[float, float, float]] = {
    "spots": (0.9, 0.025, 0.25),
    "pores": (0.2, 0.01, 0.04),
}
ACNE_PLAINNESS = ((0.0, 0.1), (0.8, 1.0))  # By its blood: experts pass over many of the pale lesions.
LINE_PLAINNESS = ((0.1, 0.65), (0.15, 1.0))  # By the ridge filter's score.


def crop(rng: Generator, source: Source, task: Task) -> tuple[SkinView, dict[str, Array]]:
    """A turned and zoomed square of `source` about a point of its skin, and of its labels."""
    whole = source.stored
    step = task.mm_per_px / whole.mm_per_px * rng.uniform(0.85, 1.3)
    side = min(round(task.scene_px * step), *whole.skin.shape)
    centre = corner_on_skin(rng, whole.skin, side, tries=12)[::-1] + side / 2
    matrix: Array = cv2.getRotationMatrix2D(centre.astype(float).tolist(), rng.normal(0, 8), 1 / step)
    matrix[:, 2] += task.scene_px / 2 - centre

    def warp(image: Array, flags: int = cv2.INTER_LINEAR) -> Array:
        return cv2.warpAffine(image, matrix, (task.scene_px,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)

    view = SkinView(
        np.multiply(warp(whole.rgb, cv2.INTER_CUBIC), 1 / 255, dtype=np.float32),
        warp(whole.skin.view(np.uint8), cv2.INTER_NEAREST) > 0,
        task.mm_per_px,
        whole.photo_mm_per_px,
        np.eye(2, 3),
        None if whole.landmarks is None else whole.landmarks @ matrix[:, :2].T + matrix[:, 2],
    )
    return view, {name: warp(label) * np.float32(1 / 255) for name, label in source.labels.items()}


def render_scene(rng: Generator, source: Source, task: Task) -> tuple[list[SkinView], Array, Array]:
    """A scene's shots, with the targets and the weights of the loss as (outputs, height, width)."""
    view, real = crop(rng, source, task)
    marks = task.draw(rng, view)
    light = draw_light(rng, view, relight=min(rng.uniform(0, 1.5) * task.harshness, 1))
    camera = draw_camera(rng, view, task.coarsest_camera)
    camera = replace(camera, noise=camera.noise * task.harshness)
    painted = paint(view, marks, light)
    cameras = [camera, draw_retake(rng, camera)] if task.steadiness else [camera]
    targets, weights = [], []
    for output in task.outputs:
        target = _target(view, marks, output)
        weight = np.where(view.skin, np.float32(1), np.float32(OFF_SKIN_WEIGHT))
        if output in real:
            is_rendered = cv2.dilate((target > 0.1).view(np.uint8), SQUARE) > 0
            weight *= np.maximum(1 - real[output][..., 1], is_rendered)
            target = np.maximum(target, real[output][..., 0])
        if output.endswith("_centres"):
            weight *= 1 + PEAK_WEIGHT * target
        elif f"{output}_centres" in task.outputs:
            near = cv2.dilate((target > 0.5).view(np.uint8), SQUARE, iterations=round(1.5 / task.mm_per_px))
            weight *= np.maximum(near, np.float32(FAR_FROM_LESION_WEIGHT)) / 2
        elif output == "wrinkles":
            target *= _line_plainness(painted)
        targets.append(target)
        weights.append(weight)
    return [photograph(painted, each) for each in cameras], np.stack(targets), np.stack(weights)


def _target(view: SkinView, marks: Sequence[Mark], output: str) -> Map:
    feature: Feature = next(name for name in FEATURES if output.startswith(name))
    groups = [mark for mark in marks if isinstance(mark, Blobs) and mark.feature == feature]
    if output == "pores":
        target = np.zeros(view.skin.shape, np.float32)
        for pores in groups:
            for pixels, which, strength in blob_pixels(pores, view, blur=False):
                inside = np.clip((strength - 0.5) * 4 + 0.5, 0, 1)  # A soft edge at half strength.
                np.maximum.at(target.reshape(-1), pixels, inside * _plainness(pores)[which])
        return target
    if output == feature:
        return record(view, marks, feature).astype(np.float32)
    heights = np.concatenate([np.empty(0), *map(_plainness, groups)])
    return centre_map(record_lesions(view, marks, feature), view.skin.shape, view.mm_per_px, heights)


def _plainness(blobs: Blobs) -> Array:
    """From 0 to 1: how plain each mark is to see, by its optical density and its size."""
    if blobs.feature == "acne":
        return np.interp(blobs.each("blood"), *ACNE_PLAINNESS)
    usual_radius_mm, faintest, plainest = PLAINNESS[blobs.feature]
    density = blobs.each("melanin") + blobs.each("blood") + blobs.each("shade")
    seen = density * np.minimum(blobs.each("radius_mm") / usual_radius_mm, 1.5) ** 0.8
    return np.interp(np.log(seen), np.log([faintest, plainest]), (0, 1)).astype(np.float32)


def _line_plainness(view: SkinView) -> Map:
    ridges = filter_score("wrinkles", local_contrast(view.rgb, view.skin, view.mm_per_px), view)
    nearby = cv2.GaussianBlur(cv2.dilate(ridges, SQUARE), (0, 0), 0.6 / view.mm_per_px)
    return np.interp(nearby, *LINE_PLAINNESS).astype(np.float32)


def corner_on_skin(rng: Generator, skin: Mask, side: int, tries: int) -> Array:
    """The row and column of a square's corner: the first of some tries that is mostly skin, or the best."""
    corners = rng.integers(np.subtract(skin.shape, side - 1), size=(tries, 2))
    shares = [skin[top : top + side : 8, left : left + side : 8].mean() for top, left in corners.tolist()]
    return corners[np.minimum(shares, ENOUGH_SKIN).argmax()]
