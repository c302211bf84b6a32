"""The way down that the U-Nets with pooling share."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from cutis.training.networks.base import Network, convolve, convolve_twice, u_reach_px


class PooledEncoder(Network):
    """Stored models know their weights by the names of the modules, so those must not change."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], halved: bool = False) -> None:
        super().__init__()
        self.arguments = {"inputs": inputs, "outputs": outputs, "widths": list(widths)}
        finest_stride_px = 2 if halved else 1
        self.stride_px = finest_stride_px * 2 ** (len(widths) - 1)
        self.reach_px = u_reach_px(finest_stride_px, len(widths))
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
