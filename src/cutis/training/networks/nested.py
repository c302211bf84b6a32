"""UNet++ (Zhou et al., 2018), with which the skin-feature paper finds acne, spots and wrinkles."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cutis.training.networks.base import convolve_twice
from cutis.training.networks.pooled import PooledEncoder


class _GatedNode(nn.Module):
    """Joins a level's earlier nodes with the level below, which says where to attend to them."""

    def __init__(self, skipped: int, below: int, outputs: int) -> None:
        super().__init__()
        hidden = max(outputs // 2, 1)
        self.gate = nn.Sequential(
            nn.Conv2d(skipped + below, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, 1, 1), nn.Sigmoid()
        )
        self.block = convolve_twice(skipped + below, outputs)

    def forward(self, earlier: list[Tensor], below: Tensor) -> Tensor:
        skipped, below = torch.cat(earlier, 1), functional.interpolate(below, scale_factor=2.0)
        attention = self.gate(torch.cat([skipped, below], 1))
        return self.block(torch.cat([skipped * attention, below], 1))


class NestedUNet(PooledEncoder):
    """UNet++ with deep supervision and attention. 9 M weights.

    The paper does not say which attention it uses: these are additive gates on the skip paths, which are
    local, so tiles equal the whole. In training the output has a leading axis, one entry for each
    supervised depth. Otherwise it is their mean.
    """

    def __init__(
        self, inputs: int = 3, outputs: int = 1, widths: Sequence[int] = (32, 64, 128, 256, 512)
    ) -> None:
        super().__init__(inputs, outputs, widths)
        self.nodes = nn.ModuleDict(
            {
                f"{level}_{column}": _GatedNode(column * widths[level], widths[level + 1], widths[level])
                for column in range(1, len(widths))
                for level in range(len(widths) - column)
            }
        )
        self.heads = nn.ModuleList(nn.Conv2d(widths[0], outputs, 1) for _ in widths[1:])

    def forward(self, images: Tensor) -> Tensor:
        rows = [[level] for level in self.levels(images)]
        for column in range(1, len(rows)):
            for level in range(len(rows) - column):
                rows[level].append(self.nodes[f"{level}_{column}"](rows[level], rows[level + 1][column - 1]))
        depths = torch.stack([head(node) for head, node in zip(self.heads, rows[0][1:], strict=True)])
        return depths if self.training else depths.mean(0)
