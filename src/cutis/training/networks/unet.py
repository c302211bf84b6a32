"""The classic U-Net (Ronneberger et al., 2015), with which the pore paper segments pores."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from cutis.training.networks.base import convolve_twice
from cutis.training.networks.pooled import PooledEncoder


class UNet(PooledEncoder):
    """Padded and batch-normalised, so that a patch's mask is of the patch's size. 31 M weights."""

    def __init__(
        self, inputs: int = 3, outputs: int = 1, widths: Sequence[int] = (64, 128, 256, 512, 1024)
    ) -> None:
        super().__init__(inputs, outputs, widths)
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(coarse, fine, 2, stride=2) for fine, coarse in pairwise(widths)
        )
        self.up = nn.ModuleList(convolve_twice(2 * width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        levels = self.levels(images)
        features = levels.pop()
        for enlarge, block in zip(reversed(self.enlarge), reversed(self.up), strict=True):
            features = block(torch.cat([levels.pop(), enlarge(features)], 1))
        return self.head(features)
