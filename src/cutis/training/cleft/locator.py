"""Trains the network that finds the nose and mouth in a crop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from cutis.arrays import Array, Mask, Rgb
from cutis.cleft.frame import SIDE_MM
from cutis.cleft.locate import LOCATOR_PIXELS, MARGIN, locator_input
from cutis.face.window import Window, transform
from cutis.photo.load import load_photo
from cutis.photo.photo import Photo
from cutis.training.cleft.damage import damage
from cutis.training.cleft.faces import Crop, draw_window, is_held_out, relight, to_pixels
from cutis.training.cleft.samples import draw_pair, pick
from cutis.training.loop import fit, step_rng
from cutis.training.networks import convolve
from cutis.training.plan import Plan

PLAN = Plan(steps=4000, learning_rate=3e-3, weight_decay=0.05, average=0.99, max_gradient_norm=2, seed=5)
BATCH, ABSENT_IN_BATCH = 32, 10
WIDTHS = (3, 16, 32, 64, 96)
WITHOUT_A_MOUTH = ("closeups/*.jpg", "london/*profile/*.jpg")  # From the front, at least.
PLACE_WEIGHT = 5.0


class Locator(nn.Sequential):
    stride_px = LOCATOR_PIXELS

    def __init__(self) -> None:
        halvings = [convolve(fine, coarse, 4, stride=2) for fine, coarse in pairwise(WIDTHS)]
        halvings.insert(3, convolve(WIDTHS[3], WIDTHS[3]))
        head = nn.Conv2d(WIDTHS[-1], 128, 4), nn.ReLU(), nn.Conv2d(128, 5, 1)
        super().__init__(*halvings, *head)


def other_photos(train: Path) -> list[Photo]:
    paths = [path for pattern in WITHOUT_A_MOUTH for path in sorted(train.glob(pattern))]
    return [load_photo(path) for path in paths if not is_held_out(path)]


def _draw_view(rng: Generator) -> Window:
    if rng.random() < 0.5:
        return draw_window(rng, 1.7).grown(MARGIN)
    side = SIDE_MM * math.exp(rng.uniform(-0.3, 0.75))
    x, y = rng.normal(0, (side - 35) / 8, 2)
    return Window(x, y, side, rng.normal(0, 0.2), bool(rng.random() < 0.5))


def _draw_photo_edges(rng: Generator, view: Window) -> Mask:
    """The pixels of the view that a crop would hold. Most crops stop below the eyes."""
    steps = np.arange(LOCATOR_PIXELS)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1)
    x, y = np.moveaxis(transform(Window(0, 0, 0, rng.normal(0, 0.1)).axes(), grid - 32.0), -1, 0)
    centre = transform(to_pixels(view, LOCATOR_PIXELS), np.zeros(2)) - 32
    left, right, top, bottom = (22 + rng.exponential(25, 4)) * LOCATOR_PIXELS / view.side
    return (
        (-left < x - centre[0]) & (x - centre[0] < right) & (-top < y - centre[1]) & (y - centre[1] < bottom)
    )


def _absent(rng: Generator, crops: Sequence[Crop], others: Sequence[Photo], view: Window) -> Rgb:
    kind = rng.random()
    if kind < 0.35:
        turned = view.turned(rng.choice([1, 2, 2, 3]) * math.pi / 2)
        return draw_pair(rng, crops, turned, LOCATOR_PIXELS, damage if rng.random() < 0.3 else None)[1]
    turn = rng.integers(4) * math.pi / 2
    if kind < 0.7:
        away, distance = rng.uniform(0, 2 * math.pi), rng.uniform(42, 65)
        elsewhere = Window(distance * math.cos(away), distance * math.sin(away), rng.uniform(20, 80), turn)
        return relight(rng, pick(rng, crops).view(elsewhere, LOCATOR_PIXELS))
    photo = others[int(rng.integers(len(others)))]
    x, y = rng.uniform(0.15, 0.85, 2) * photo.size
    anywhere = replace(view, x=x, y=y, side=rng.uniform(0.15, 1.2) * min(photo.size), angle=turn)
    return relight(rng, photo.sample(anywhere.to_photo(LOCATOR_PIXELS), (LOCATOR_PIXELS,) * 2))


def _sample(
    rng: Generator, crops: Sequence[Crop], others: Sequence[Photo], present: bool
) -> tuple[Array, Array]:
    view = _draw_view(rng)
    if present:
        picture = draw_pair(rng, crops, view, LOCATOR_PIXELS, damage if rng.random() < 0.5 else None)[1]
    else:
        picture = _absent(rng, crops, others, view)
    shift = (transform(to_pixels(view, LOCATOR_PIXELS), np.zeros(2)) + 0.5) / LOCATOR_PIXELS - 0.5
    answer = [*shift, math.log(SIDE_MM / view.side), view.angle if view.flipped else -view.angle, present]
    return locator_input(picture, _draw_photo_edges(rng, view)), np.array(answer)


def _loss(answer: Tensor, truth: Tensor) -> Tensor:
    answer, present = answer.flatten(1), truth[:, 4]
    misplaced = (answer[:, :4] - truth[:, :4]).abs() @ answer.new_tensor([1, 1, 0.5, 0.5])
    there = functional.binary_cross_entropy_with_logits(answer[:, 4], present)
    return there + PLACE_WEIGHT * (misplaced * present).mean()


def train_locator(
    crops: Sequence[Crop], others: Sequence[Photo], checkpoint: Path, on_step: Callable[[int, float], None]
) -> nn.Module:
    def batch_at(step: int) -> list[Array]:
        rng = step_rng(PLAN.seed, step)
        samples = [_sample(rng, crops, others, index >= ABSENT_IN_BATCH) for index in range(BATCH)]
        return [np.array(part, np.float32) for part in zip(*samples, strict=True)]

    torch.manual_seed(PLAN.seed)
    network = Locator()
    fit(network, batch_at, _loss, PLAN, checkpoint=checkpoint, on_step=on_step)
    return network
