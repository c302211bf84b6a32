"""Trains the default normaliser to undo random damage, and to leave a normal face as it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.arrays import Array
from cutis.cleft.network import NETWORK_PIXELS, encode, mean_colour
from cutis.training.cleft.damage import damage, scar
from cutis.training.cleft.faces import Crop, draw_window
from cutis.training.cleft.samples import Harm, cut_off, draw_pair
from cutis.training.loop import fit, step_rng
from cutis.training.networks import SlimUNet
from cutis.training.plan import Plan

PLAN = Plan(steps=7000, learning_rate=3e-3, weight_decay=0.05, average=0.995, max_gradient_norm=1, seed=3)
# Each stage's plan, and what is done to each face of its batches. The second has more faint scars.
STAGES: list[tuple[Plan, list[Harm | None]]] = [
    (PLAN, [*[None] * 4, *[damage] * 12]),
    (replace(PLAN, steps=4000, learning_rate=2e-3, seed=4), [*[None] * 3, *[damage] * 7, *[scar] * 6]),
]
WIDTHS = (32, 48, 64, 96, 96)
CUT_OFF_SHARE = 0.08
VISIBLE_CHANGE = 0.03  # Of the picture's mean colour
COLOUR_WEIGHT = 4.0


def _sample(rng: np.random.Generator, crops: Sequence[Crop], harm: Harm | None) -> tuple[Array, Array]:
    window = draw_window(rng)
    pictures = draw_pair(rng, crops, window, NETWORK_PIXELS, harm)
    if rng.random() < CUT_OFF_SHARE:
        pictures = cut_off(rng, pictures, window.side / NETWORK_PIXELS)
    clean, seen = (encode(each, mean_colour(pictures[1])) for each in pictures)
    return seen, clean - seen


def _loss(answer: Tensor, change: Tensor) -> Tensor:
    damaged = (change.abs().amax(dim=1, keepdim=True) > VISIBLE_CHANGE).float()
    # A scar is a fiftieth of a wide cleft's area, and would count for nothing unless it were weighted up.
    weight = 1 + damaged * (600 / (damaged.sum(dim=(2, 3), keepdim=True) + 20)).sqrt()
    where = functional.binary_cross_entropy_with_logits(answer[:, 3:], damaged, weight)
    colour = functional.smooth_l1_loss(answer[:, :3], change, reduction="none", beta=0.03)
    return where + COLOUR_WEIGHT * (colour * (weight - 0.9)).mean()


def _batch(crops: Sequence[Crop], harms: Sequence[Harm | None], seed: int, step: int) -> list[Array]:
    rng = step_rng(seed, step)
    samples = [_sample(rng, crops, harm) for harm in harms]
    return [np.array(part, np.float32) for part in zip(*samples, strict=True)]


def train_normaliser(crops: Sequence[Crop], work: Path, on_step: Callable[[int, float], None]) -> nn.Module:
    torch.manual_seed(PLAN.seed)
    network = SlimUNet(3, 4, WIDTHS)
    with torch.no_grad():  # The changes of colour, four sub-pixels of three channels, start from none.
        for start in network.head.parameters():
            start[:12] = 0
    for index, (plan, harms) in enumerate(STAGES, 1):
        batch_at = partial(_batch, crops, harms, plan.seed)
        fit(network, batch_at, _loss, plan, checkpoint=work / f"normaliser-{index}.pt", on_step=on_step)
    return network
