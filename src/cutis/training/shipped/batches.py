"""Batches of patches from rendered scenes, and their loss.

For a task that must be steady, the second half of a batch shows the first half again: shot anew, mirrored,
and moved against the network's grid. The loss then also counts how much the two answers differ.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from cutis.arrays import Array, Mask
from cutis.features.encoding import encode
from cutis.synthetic.camera import draw_camera, draw_retake, photograph
from cutis.synthetic.light import draw_light
from cutis.synthetic.scene import paint
from cutis.training.loop import step_rng
from cutis.training.shipped.scenes import Scene, corner_on_skin, crop
from cutis.training.shipped.sources import Source
from cutis.training.shipped.task import Task

SCENES_AT_ONCE = 96
REUSE = 4  # How often the network sees each rendered pixel. Rendering costs more than a step does.
SHIFTS_PX = 16  # Every place on the coarsest grid


def batches(task: Task, sources: Sequence[Source], seed: int) -> Callable[[int], tuple[Array, ...]]:
    """The batch of each step, which depends on `seed` and the step's number alone."""
    steps_per_set = max(SCENES_AT_ONCE * REUSE * task.scene_px**2 // (task.batch * task.patch_px**2), 1)

    @lru_cache(maxsize=1)
    def scenes(number: int) -> list[tuple[Array, Mask]]:
        rng = np.random.default_rng([seed, number, 1])
        chosen = rng.integers(len(sources), size=SCENES_AT_ONCE)
        return [_layers(rng, sources[index], task) for index in chosen]

    def batch_at(step: int) -> tuple[Array, ...]:
        rng = step_rng(seed, step)
        ready = scenes(step // steps_per_set)
        chosen = (ready[index] for index in rng.integers(len(ready), size=task.batch))
        patches = np.stack([_patch(rng, scene, skin, task) for scene, skin in chosen]).transpose(0, 3, 1, 2)
        count, side = len(task.outputs), task.patch_px
        targets, weights, first, second = np.split(patches, [count, 2 * count, 2 * count + 3], axis=1)
        if not task.steadiness:
            return first, targets, weights
        down, right = shift = rng.integers(SHIFTS_PX, size=2)

        def both(one: Array, other: Array) -> Array:
            moved = other[..., down : down + side, right : right + side]
            return np.concatenate([one[..., :side, :side], moved[..., ::-1]])

        return both(first, second), both(targets, targets), both(weights, weights), shift

    return batch_at


def _layers(rng: Generator, source: Source, task: Task) -> tuple[Array, Mask]:
    """One scene's targets, weights and encoded shots as the channels of one image, and its skin."""
    view, real = crop(rng, source, task.mm_per_px, task.scene_px)
    marks = task.draw(rng, view)
    light = draw_light(rng, view, relight=min(rng.uniform(0, 1.5) * task.harshness, 1))
    camera = draw_camera(rng, view, task.coarsest_camera)
    camera = replace(camera, noise=camera.noise * task.harshness)
    scene = Scene(view, real, marks, paint(view, marks, light))
    cameras = [camera, draw_retake(rng, camera)] if task.steadiness else [camera]
    shots = [photograph(scene.painted, each) for each in cameras]
    targets, weights = zip(*(task.supervise(scene, output) for output in task.outputs), strict=True)
    inputs = [channel for shot in shots for channel in encode(shot.rgb, shot.skin, shot.mm_per_px)]
    return cv2.merge([*targets, *weights, *inputs]), shots[0].skin


def _patch(rng: Generator, scene: Array, skin: Mask, task: Task) -> Array:
    side = task.patch_px + (SHIFTS_PX if task.steadiness else 0)
    top, left = corner_on_skin(rng, skin, side, tries=2)
    patch = scene[top : top + side, left : left + side]
    for axis in (1,) if task.upright else (0, 1):
        patch = cv2.flip(patch, axis) if rng.random() < 0.5 else patch
    return patch if task.upright or rng.random() < 0.5 else patch.transpose(1, 0, 2)


def loss(task: Task, logits: Tensor, targets: Tensor, weights: Tensor, shift: Tensor | None = None) -> Tensor:
    error = functional.binary_cross_entropy_with_logits(logits, targets, weights)
    if shift is None:
        return error
    first, second = overlap(logits.sigmoid(), *shift.tolist())
    gaps = (first - second) ** 2
    heed = torch.ones_like(gaps)
    for index, output in enumerate(task.outputs):
        if (centres := f"{output}_centres") in task.outputs:  # Heeded everywhere, areas would shrink away.
            found = first[:, task.outputs.index(centres)] + second[:, task.outputs.index(centres)]
            heed[:, index] = functional.max_pool2d(found.detach() / 2, 7, 1, 3)
    return error + ((gaps * heed).mean((0, 2, 3)) * gaps.new_tensor(task.steadiness)).mean()


def overlap(batch: Tensor, down: int, right: int) -> tuple[Tensor, Tensor]:
    """The parts of a batch's two halves that show the same skin."""
    first, second = batch.chunk(2)
    side = first.shape[-1]
    return first[..., down:, right:], second.flip(-1)[..., : side - down, : side - right]
