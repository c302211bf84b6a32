"""The architecture of the shipped detectors: a U-Net whose way up adds and does not concatenate."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from cutis.training.networks.base import PRIOR_LOGIT, Network, convolve


class SlimUNet(Network):
    """On a CPU, time goes to moving the fine levels through memory, so they get few operations."""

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
