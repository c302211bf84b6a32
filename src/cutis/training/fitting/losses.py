"""Losses of (logits, targets, weights), each (batch, outputs, height, width).

The logits of a deeply supervised network have one more axis in front, and the depths are averaged.
"""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

from cutis.training.fitting.presets import Loss

_PIXELS = (-4, -2, -1)


def cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    each = functional.binary_cross_entropy_with_logits(logits, targets.expand_as(logits), reduction="none")
    return _weighted_mean(each, weights)


def f1_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """One minus the soft F1 of the batch. Squaring the terms keeps the minimum at a fractional target."""
    scores = logits.sigmoid()
    both = (weights * scores * targets).sum(_PIXELS)
    either = (weights * (scores.square() + targets.square())).sum(_PIXELS)
    each = 1 - (2 * both + 1) / (either + 1)
    return each.mean() * len(weights[0]) / _labelled_outputs(weights)


def l1(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return _weighted_mean((logits.sigmoid() - targets).abs(), weights)


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return ((values * weights).sum((-3, *_PIXELS)) / weights.sum().clamp(min=1)).mean()


def _labelled_outputs(weights: Tensor) -> Tensor:
    return (weights.sum(_PIXELS) > 0).sum().clamp(min=1)


LOSSES: dict[Loss, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "cross-entropy+f1": lambda *batch: cross_entropy(*batch) + f1_loss(*batch),
    "cross-entropy": cross_entropy,
    "l1": l1,
}
