"""Batches of patches cut from the examples."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array
from cutis.features.model import NetworkSpec
from cutis.training.fitting.examples import Example, trained_outputs
from cutis.training.fitting.presets import Preset
from cutis.training.loop import step_rng

NEAR_MARKS = 0.6  # The share of patches that are cut around a mark.
ZOOM_SPREAD = 0.12  # Each spread is a standard deviation of logarithms. Face sizes vary by about 0.06.
CONTRAST_SPREAD = 0.15
TINT_SPREAD = 0.1
MAX_NOISE = 0.06  # A fifth of the skin's own contrast.
ROTATION_SD_DEGREES = 15  # Small, because the directions of the light and of wrinkles are useful cues.


def batches(examples: Sequence[Example], spec: NetworkSpec, preset: Preset) -> Callable[[int], list[Array]]:
    """Each step's images, targets and weights, for the outputs that are trained."""
    side = math.ceil(preset.patch_px / spec.stride_px) * spec.stride_px
    # The square root keeps a few severe photos from crowding out the mild ones.
    emphasis = np.sqrt([sum(example.marked_px.values()) for example in examples])
    probabilities = emphasis / emphasis.sum()

    def patch(rng: Generator) -> Array:
        if preset.augment and rng.random() < NEAR_MARKS:
            example = examples[rng.choice(len(examples), p=probabilities)]
            centre = rng.choice(example.marks) + rng.integers(-side // 3, side // 3, 2)
        else:
            example = examples[int(rng.integers(len(examples)))]
            middle = (example.skin.min(0) + example.skin.max(0)) // 2
            centre = middle if preset.whole_face else rng.choice(example.skin) + rng.integers(-8, 9, 2)
        warp = _draw_warp(rng) if preset.augment else np.eye(2)
        planes = _cut(np.load(example.path, mmap_mode="r"), centre.astype(int), warp, side)
        if preset.augment and spec.encoding == "local_log":
            gains = rng.lognormal(0, CONTRAST_SPREAD) * rng.lognormal(0, TINT_SPREAD, (3, 1, 1))
            planes[:3] *= gains.astype(np.float32)
            planes[0] += rng.standard_normal((side, side), np.float32) * rng.uniform(0, MAX_NOISE)
        return planes

    def batch_at(step: int) -> list[Array]:
        rng = step_rng(preset.plan.seed, step)
        batch = np.stack([patch(rng) for _ in range(preset.batch)])
        return np.split(batch, [3, 3 + len(trained_outputs(spec))], axis=1)

    return batch_at


def _draw_warp(rng: Generator) -> Array:
    """A random rotation, zoom and reflection, as a matrix from patch pixels to example pixels."""
    angle = np.radians(rng.normal(0, ROTATION_SD_DEGREES))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return rotation * np.array([rng.choice([-1, 1]), 1]) * rng.lognormal(0, ZOOM_SPREAD)


def _cut(planes: Array, centre: Array, warp: Array, side: int) -> Array:
    """Cuts out a patch. Outside the example all planes are zero, so the loss ignores those pixels."""
    reach = math.ceil(np.abs(warp).sum(1).max() * side / 2) + 2
    left, top = corner = np.minimum(centre - reach, np.array(planes.shape[:0:-1]) - 1).clip(0)
    right, bottom = np.maximum(centre + reach, corner + 1)
    window = planes[:, top:bottom, left:right].astype(np.float32)
    to_window = np.column_stack([warp, centre - corner - warp @ (side // 2, side // 2)])
    # Linear interpolation would blur the input more than analysis blurs a photo.
    flags = [cv2.INTER_CUBIC] * 3 + [cv2.INTER_LINEAR] * (len(planes) - 3)
    return np.stack(
        [
            cv2.warpAffine(plane, to_window, (side, side), flags=flag | cv2.WARP_INVERSE_MAP)
            for plane, flag in zip(window, flags, strict=True)
        ]
    )
