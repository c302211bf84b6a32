"""What the networks share."""

from typing import Any

from torch import nn

# Features cover about 2% of skin. Starting there saves the steps spent on learning that.
PRIOR_LOGIT = -4.0


class Network(nn.Module):
    """Maps images to logits of the same height and width, which must be multiples of `stride_px`."""

    arguments: dict[str, Any]  # What the constructor was given, as JSON can hold it.
    stride_px: int
    reach_px: int  # No input farther than this, along x or y, changes an output pixel.


def convolve(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def convolve_twice(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolve(inputs, outputs), convolve(outputs, outputs))


def u_reach_px(finest_stride_px: int, levels: int) -> int:
    """The reach of a U with two 3x3 convolutions at each level, on the way down and on the way up."""
    strides = [finest_stride_px * 2**level for level in range(levels)]
    return 2 * sum(strides) + 2 * sum(strides[:-1]) + strides[-1] - 1
