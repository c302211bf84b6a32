"""Trains the network that finds a repair on the upper lip. Each face is shown with and without one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from cutis.arrays import Array, Points, Rgb
from cutis.cleft.frame import SIDE_MM, mean_colour
from cutis.cleft.scars import LIP_MM, LIP_PIXELS, encode_lip
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.training.cleft.damage import repair, scar
from cutis.training.cleft.faces import Crop, draw_window
from cutis.training.cleft.looks import any_look, moustache
from cutis.training.cleft.normaliser import new_redrawer, redraw_loss
from cutis.training.cleft.samples import draw_pair
from cutis.training.loop import fit, step_rng
from cutis.training.plan import Plan

PLAN = Plan(steps=12_000, learning_rate=4e-3, weight_decay=0.08, average=0.998, max_gradient_norm=1, seed=9)
WIDTHS = (24, 32, 48)
PAIRS = 10
MOUSTACHE_SHARE, STROKE_SHARE, BILATERAL_SHARE, JPEG_SHARE = 0.06, 0.12, 0.12, 0.5
PIXELS_WEIGHT = 4.0
POOLED_LOGITS = 3.0  # The whole lip's logit is the log-sum-exp of its pixels' logits, less this.


def _harm(rng: np.random.Generator, picture: Rgb, landmarks: Points, mm_per_px: float, donor: Rgb) -> Rgb:
    if rng.random() < STROKE_SHARE:
        return scar(rng, picture, landmarks, mm_per_px, donor)
    side = int(rng.choice([-1, 1]))
    for each in (side, -side)[: 1 + (rng.random() < BILATERAL_SHARE)]:
        picture = repair(rng, picture, landmarks, mm_per_px, donor, side=each, stepped_share=0.25)
    return picture


def _compressed(rng: np.random.Generator, pair: Rgb) -> Rgb:
    """A real scar is compressed with its photo, so the network must not rely on a sharp edge of colour."""
    pixels = load_photo(jpeg_bytes(np.vstack(list(pair)), int(rng.integers(85, 99)))).pixels
    return pixels.reshape(pair.shape) / np.float32(255)


def _batch(crops: Sequence[Crop], step: int) -> list[Array]:
    rng = step_rng(PLAN.seed, step)
    inputs: list[Array] = []
    changes: list[Array] = []
    for _ in range(PAIRS):
        window = draw_window(rng, 0.7)
        looks = (any_look, moustache)[: 1 + (rng.random() < MOUSTACHE_SHARE)]
        pair = draw_pair(
            rng, crops, replace(window, side=window.side * LIP_MM / SIDE_MM), LIP_PIXELS, _harm, looks
        )
        changes += [((pair[0] - each) / mean_colour(each)).transpose(2, 0, 1) for each in pair]
        inputs += map(encode_lip, _compressed(rng, pair) if rng.random() < JPEG_SHARE else pair)
    return [np.array(each, np.float32) for each in (inputs, changes, [0, 1] * PAIRS)]


def _loss(answer: Tensor, change: Tensor, harmed: Tensor) -> Tensor:
    lip = answer[:, 3].flatten(1).logsumexp(dim=1) - POOLED_LOGITS
    whole = functional.binary_cross_entropy_with_logits(lip, harmed)
    return whole + PIXELS_WEIGHT * redraw_loss(answer, change)


def train_scar_finder(
    crops: Sequence[Crop], checkpoint: Path, on_step: Callable[[int, float], None]
) -> nn.Module:
    network = new_redrawer(6, WIDTHS, PLAN.seed)
    fit(network, partial(_batch, crops), _loss, PLAN, checkpoint=checkpoint, on_step=on_step)
    return network
