"""The networks that cutis can train.

Exported files store each weight under the name of its module, so those names must not change.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# Features cover about 2% of skin. Starting the output at that prior speeds up training.
PRIOR_LOGIT = -4.0


class Network(nn.Module):
    """Maps images to logits of the same height and width, which must be multiples of `stride_px`."""

    arguments: dict[str, Any]  # The constructor's arguments, which an exported file stores as JSON.
    stride_px: int
    reach_px: int  # The radius of the receptive field, along x or y.


def convolve(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def convolve_twice(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolve(inputs, outputs), convolve(outputs, outputs))


class SlimUNet(Network):
    """The architecture of the shipped detectors: a U-Net that adds its skip connections.

    On a CPU, memory traffic at the high-resolution levels takes most of the time, so they have few layers.
    """

    def __init__(self, inputs: int = 3, outputs: int = 1, widths: Sequence[int] = (32, 48, 64)) -> None:
        super().__init__()
        self.arguments = {"inputs": inputs, "outputs": outputs, "widths": list(widths)}
        self.stride_px = 2 ** len(widths)
        self.reach_px = 7 * self.stride_px - 8
        self.stem = convolve(inputs, widths[0], 6, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(convolve(fine, coarse, 4, stride=2), convolve(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(convolve(fine, fine) for fine in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4 * outputs, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, PRIOR_LOGIT)

    def forward(self, images: Tensor) -> Tensor:
        levels = [self.stem(images)]
        for block in self.down:
            levels.append(block(levels[-1]))
        features = levels.pop()
        for narrow, block in zip(reversed(self.narrow), reversed(self.up), strict=True):
            features = block(levels.pop() + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(features), 2)


class PooledEncoder(Network):
    """The encoder of the U-Nets that downsample by max pooling."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], halved: bool = False) -> None:
        super().__init__()
        self.arguments = {"inputs": inputs, "outputs": outputs, "widths": list(widths)}
        finest_stride_px = 2 if halved else 1
        self.stride_px = finest_stride_px * 2 ** (len(widths) - 1)
        # Each level has two 3x3 convolutions on the way down and, but for the coarsest, two on the way up.
        strides = [finest_stride_px * 2**level for level in range(len(widths))]
        self.reach_px = 2 * sum(strides) + 2 * sum(strides[:-1]) + strides[-1] - 1
        # Space-to-depth and a 3x3 convolution amount to one of 6x6.
        first = convolve(inputs, widths[0], 3 * finest_stride_px, finest_stride_px)
        self.stem = nn.Sequential(first, convolve(widths[0], widths[0]))
        self.down = nn.ModuleList(convolve_twice(fine, coarse) for fine, coarse in pairwise(widths))

    def levels(self, images: Tensor) -> list[Tensor]:
        """Each level's features, finest first."""
        levels = [self.stem(images)]
        for block in self.down:
            levels.append(block(functional.max_pool2d(levels[-1], 2)))
        return levels


class UNet(PooledEncoder):
    """The pore paper's U-Net (Ronneberger et al., 2015), with padding and batch norm. 31 M weights."""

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


class _GatedNode(nn.Module):
    """A node of UNet++. The level below gates the earlier nodes of this level, and is joined to them."""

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
    """The skin-feature paper's UNet++ (Zhou et al., 2018), with deep supervision and attention. 9 M weights.

    The paper does not say which attention it uses. These are additive gates on the skip paths. They are
    local, so tiling a photo does not change the output. In training the output has a leading axis with
    one entry for each supervised depth. At inference it is their mean.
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


class _CompactUNet(PooledEncoder):
    """What `--afresh` trained up to release 0.2.0. It is kept so that those models can be fine-tuned."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__(inputs, outputs, widths, halved=True)
        self.up = nn.ModuleList(convolve_twice(fine + coarse, fine) for fine, coarse in pairwise(widths))
        self.head = nn.Conv2d(widths[0], 4 * outputs, 1)

    def forward(self, images: Tensor) -> Tensor:
        levels = self.levels(images)
        features = levels.pop()
        for block in reversed(self.up):
            features = block(torch.cat([levels.pop(), functional.interpolate(features, scale_factor=2.0)], 1))
        return functional.pixel_shuffle(self.head(features), 2)


# By the name that an exported file records.
ARCHITECTURES: dict[str, type[Network]] = {
    "slim": SlimUNet,
    "unet": UNet,
    "unet++": NestedUNet,
    "compact": _CompactUNet,
}
