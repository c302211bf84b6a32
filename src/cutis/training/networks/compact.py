"""A small U-Net that works at half resolution and still marks single pixels."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.training.networks.base import PRIOR_LOGIT, convolve_twice
from cutis.training.networks.pooled import PooledEncoder


class CompactUNet(PooledEncoder):
    """At the default widths: 0.39 M weights, a stride of 16 px and a reach of 103 px.

    Every operation is local, so tiles that start on the stride and overlap by the reach equal the whole.
    """

    def __init__(self, inputs: int = 3, outputs: int = 1, widths: Sequence[int] = (16, 32, 64, 96)) -> None:
        super().__init__(inputs, outputs, widths, halved=True)
        self.up = nn.ModuleList(convolve_twice(fine + coarse, fine) for fine, coarse in pairwise(widths))
        self.head = nn.Conv2d(widths[0], 4 * outputs, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, PRIOR_LOGIT)

    def forward(self, images: Tensor) -> Tensor:
        levels = self.levels(images)
        features = levels.pop()
        for block in reversed(self.up):
            features = block(torch.cat([levels.pop(), functional.interpolate(features, scale_factor=2.0)], 1))
        return functional.pixel_shuffle(self.head(features), 2)
