"""Trains the default normaliser to undo random damage, and to leave a normal face as it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.arrays import Array
from cutis.cleft.frame import mean_colour
from cutis.cleft.network import NETWORK_PIXELS, encode
from cutis.training.cleft.damage import damage, repair, scar
from cutis.training.cleft.faces import Crop, draw_window
from cutis.training.cleft.looks import any_look, moustache
from cutis.training.cleft.samples import Harm, Look, cut_off, draw_pair
from cutis.training.loop import fit, step_rng
from cutis.training.networks import SlimUNet
from cutis.training.plan import Plan


@dataclass(frozen=True)
class Example:
    """How one face of a batch is drawn."""

    harm: Harm | None = None
    looks: tuple[Look, ...] = ()


@dataclass(frozen=True)
class Stage:
    plan: Plan
    batch: list[Example]
    ranking_weight: float = 0.0


PLAN = Plan(steps=7000, learning_rate=3e-3, weight_decay=0.05, average=0.995, max_gradient_norm=1, seed=3)
# The second stage has more faint scars. The third has repairs, and normal looks that resemble damage.
STAGES = [
    Stage(PLAN, [Example()] * 4 + [Example(damage)] * 12),
    Stage(
        replace(PLAN, steps=4000, learning_rate=2e-3, seed=4),
        [Example()] * 3 + [Example(damage)] * 7 + [Example(scar)] * 6,
    ),
    Stage(
        replace(PLAN, steps=3600, learning_rate=2e-3, seed=5),
        [Example(None, (any_look,))] * 3
        + [Example(None, (any_look, moustache))]
        + [Example(damage, (any_look,))] * 4
        + [Example(repair, (any_look,))] * 8,
        ranking_weight=0.03,
    ),
]
WIDTHS = (32, 48, 64, 96, 96)
CUT_OFF_SHARE = 0.08
VISIBLE_CHANGE = 0.03  # Of the picture's mean colour
COLOUR_WEIGHT = 4.0
NEGLIGIBLE_ERROR = 2e-7  # A mean squared change that gives a severity of about 0.02


def _sample(rng: np.random.Generator, crops: Sequence[Crop], example: Example) -> tuple[Array, Array]:
    window = draw_window(rng)
    pictures = draw_pair(rng, crops, window, NETWORK_PIXELS, example.harm, example.looks)
    if rng.random() < CUT_OFF_SHARE:
        pictures = cut_off(rng, pictures, window.side / NETWORK_PIXELS)
    clean, seen = (encode(each, mean_colour(pictures[1])) for each in pictures)
    return seen, clean - seen


def _ranking_loss(answer: Tensor, harmed: Tensor) -> Tensor:
    """A smooth 1 - AUC: every harmed face of the batch should be changed more than every normal one."""
    # The colours are detached, or the network would win by exaggerating them.
    drawn = answer[:, :3].detach() * answer[:, 3:].sigmoid()
    level = (drawn.square().mean(dim=(1, 2, 3)) + NEGLIGIBLE_ERROR).log()
    return functional.softplus(level[~harmed, None] - level[harmed]).mean()


def redraw_loss(answer: Tensor, change: Tensor) -> Tensor:
    damaged = (change.abs().amax(dim=1, keepdim=True) > VISIBLE_CHANGE).float()
    # A scar is a fiftieth of a wide cleft's area, and would count for nothing unless it were weighted up.
    weight = 1 + damaged * (600 / (damaged.sum(dim=(2, 3), keepdim=True) + 20)).sqrt()
    where = functional.binary_cross_entropy_with_logits(answer[:, 3:], damaged, weight)
    colour = functional.smooth_l1_loss(answer[:, :3], change, reduction="none", beta=0.03)
    return where + COLOUR_WEIGHT * (colour * (weight - 0.9)).mean()


def _loss(stage: Stage, answer: Tensor, change: Tensor) -> Tensor:
    ranking = _ranking_loss(answer, torch.tensor([each.harm is not None for each in stage.batch]))
    return redraw_loss(answer, change) + stage.ranking_weight * ranking


def _batch(crops: Sequence[Crop], stage: Stage, step: int) -> list[Array]:
    rng = step_rng(stage.plan.seed, step)
    samples = [_sample(rng, crops, example) for example in stage.batch]
    return [np.array(part, np.float32) for part in zip(*samples, strict=True)]


def new_redrawer(inputs: int, widths: Sequence[int], seed: int) -> nn.Module:
    """A network that gives a change of colour for each pixel, and the logit that the pixel needs it."""
    torch.manual_seed(seed)
    network = SlimUNet(inputs, 4, widths)
    with torch.no_grad():  # The changes of colour, four sub-pixels of three channels, start from none.
        for start in network.head.parameters():
            start[:12] = 0
    return network


def train_normaliser(crops: Sequence[Crop], work: Path, on_step: Callable[[int, float], None]) -> nn.Module:
    network = new_redrawer(3, WIDTHS, PLAN.seed)
    for index, stage in enumerate(STAGES, 1):
        train_stage(crops, stage, network, work / f"normaliser-{index}.pt", on_step)
    return network


def train_stage(
    crops: Sequence[Crop],
    stage: Stage,
    network: nn.Module,
    checkpoint: Path,
    on_step: Callable[[int, float], None],
) -> None:
    batch_at, loss = partial(_batch, crops, stage), partial(_loss, stage)
    fit(network, batch_at, loss, stage.plan, checkpoint=checkpoint, on_step=on_step)
