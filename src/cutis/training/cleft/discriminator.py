"""A small discriminator for 64 px pictures, and the augmentation of its input."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.cleft.stylegan2.generator import GAIN, LEAK, Dense

WIDTHS = (3, 32, 64, 96, 128)
SPREAD_GROUP = 4


class Discriminator(nn.Module):
    """Scores the whole picture and each of 8x8 patches. The patch scores speed up the learning of texture."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterList(torch.randn(out, into, 4, 4) for into, out in pairwise(WIDTHS))
        self.biases = nn.ParameterList(torch.zeros(out) for out in WIDTHS[1:])
        self.patches = Dense(WIDTHS[-2], 1)
        self.hidden = Dense(16 * WIDTHS[-1], 128)
        self.verdict = Dense(128 + 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Logits (n, 65): of the picture, and then of its patches."""
        levels = [x.contiguous(memory_format=torch.channels_last)]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            scaled = weight * (GAIN / math.sqrt(weight[0].numel()))
            levels.append(functional.leaky_relu(functional.conv2d(levels[-1], scaled, bias, 2, 1), LEAK))
        patches = self.patches(levels[-2].permute(0, 2, 3, 1).flatten(0, 2)).view(len(x), -1)
        features = levels[-1].flatten(1)
        # Minibatch standard deviation, which lets the discriminator detect mode collapse.
        groups = features.float().view(-1, SPREAD_GROUP, features.shape[1])
        spread = (groups.var(dim=1) + 1e-8).sqrt().mean(dim=1).repeat_interleave(SPREAD_GROUP)
        hidden = GAIN * functional.leaky_relu(self.hidden(features), LEAK)
        return torch.cat([self.verdict(torch.cat([hidden, spread[:, None]], dim=1)), patches], dim=1).float()


def weighted_mean(losses: Tensor) -> Tensor:
    """The mean in which the whole picture counts as much as all of its patches."""
    return losses[:, 0].mean() + losses[:, 1:].mean()


def augment(images: Tensor) -> Tensor:
    """Differentiable augmentation (Zhao et al., 2020): brightness, contrast and a shift."""
    brightness, contrast = torch.rand(2, len(images), 1, 1, 1) - 0.5
    images = images * (1 + 0.5 * contrast) + 0.4 * brightness
    left, top = torch.randint(9, (2,)).tolist()
    return functional.pad(images, (4 - left, left - 4, 4 - top, top - 4))
