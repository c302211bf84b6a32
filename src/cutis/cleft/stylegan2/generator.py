"""The StyleGAN2 generator (Karras et al., CVPR 2020) in plain PyTorch.

Parameters carry the names and scales of NVIDIA's checkpoints, which therefore load as they are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.2
GAIN = math.sqrt(2)
MAPPING_RATE = 0.01  # The mapping network's weights are stored this many times too large, to learn slowly.
EPSILON = 1e-8
BINOMIAL = (0.25, 0.75, 0.75, 0.25)  # The upsampling filter. Its gain makes up for the inserted zeros.


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]  # Channels at 4, 8, 16... pixels
    mapping: tuple[int, ...]  # Sizes from z, through each layer, to w
    clamp: float | None = None  # Of activations, in networks that were trained in half precision.

    @property
    def pixels(self) -> int:
        return 2 ** (len(self.widths) + 1)


FFHQ_1024 = Architecture((512, 512, 512, 512, 512, 256, 128, 64, 32), (512,) * 9)


class Dense(nn.Module):
    """A linear layer whose weights have unit variance and are scaled on use."""

    def __init__(self, inputs: int, outputs: int, rate: float = 1.0, bias: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.full((outputs,), bias))
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x / math.sqrt(x.shape[1]), self.weight, self.bias) * self.rate


def _filter(x: Tensor) -> Tensor:
    taps = x.new_tensor(BINOMIAL)
    return torch.outer(taps, taps).expand(x.shape[1], 1, 4, 4)


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype)[..., None, None]


class StyledLayer(nn.Module):
    """Modulation, a 3x3 convolution that may double the size, demodulation, noise and activation."""

    noise_const: Tensor

    def __init__(self, inputs: int, outputs: int, latent: int, pixels: int, doubles: bool) -> None:
        super().__init__()
        self.affine = Dense(latent, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.noise_strength = nn.Parameter(torch.zeros(()))
        self.register_buffer("noise_const", torch.randn(pixels, pixels))
        self.doubles = doubles

    def forward(self, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        # Scaling the activations equals scaling each sample's weights, and needs no grouped convolution.
        style = self.affine(w)
        norm = (style.square() @ self.weight.square().sum(dim=(2, 3)).T + EPSILON).rsqrt()
        x = x * _per_channel(style, x)
        if self.doubles:
            x = functional.conv_transpose2d(x, self.weight.transpose(0, 1), stride=2)
            x = functional.conv2d(x, _filter(x), padding=1, groups=x.shape[1])
        else:
            x = functional.conv2d(x, self.weight, padding=1)
        # The activation's gain is applied before it, where the tensors are small.
        x = torch.addcmul(_per_channel(GAIN * self.bias, x), x, _per_channel(GAIN * norm, x))
        return functional.leaky_relu_(x.add_((GAIN * self.noise_strength * noise).to(x.dtype)), LEAK)


class ToRgb(nn.Module):
    def __init__(self, inputs: int, latent: int) -> None:
        super().__init__()
        self.affine = Dense(latent, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(3, inputs, 1, 1))
        self.bias = nn.Parameter(torch.zeros(3))

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        mixes = self.weight[:, :, 0, 0] * self.affine(w)[:, None] / math.sqrt(x.shape[1])
        # Pixels come first so that the gradient is channels-last like `x`. Mixed layouts are much slower.
        rgb = (x.flatten(2).mT @ mixes.mT).mT.unflatten(2, x.shape[2:])
        return rgb.float() + self.bias[:, None, None]


class Block(nn.Module):
    """The layers of one size. The first block starts from a learned constant."""

    def __init__(self, inputs: int | None, outputs: int, latent: int, pixels: int) -> None:
        super().__init__()
        if inputs is None:
            self.const = nn.Parameter(torch.randn(outputs, pixels, pixels))
        else:
            self.conv0 = StyledLayer(inputs, outputs, latent, pixels, doubles=True)
        self.conv1 = StyledLayer(outputs, outputs, latent, pixels, doubles=False)
        self.torgb = ToRgb(outputs, latent)

    @property
    def layers(self) -> list[StyledLayer]:
        return [child for child in self.children() if isinstance(child, StyledLayer)]


class Generator(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        sizes, widths = architecture.mapping, architecture.widths
        self.mapping = nn.ModuleDict(
            {f"fc{index}": Dense(sizes[index], size, MAPPING_RATE) for index, size in enumerate(sizes[1:])}
        )
        self.blocks = [
            Block(widths[index - 1] if index else None, width, sizes[-1], 4 << index)
            for index, width in enumerate(widths)
        ]
        self.synthesis = nn.ModuleDict({f"b{4 << index}": block for index, block in enumerate(self.blocks)})

    def map(self, z: Tensor) -> Tensor:
        """The latents w of Gaussian latents `z`."""
        x = z * (z.square().mean(dim=1, keepdim=True) + EPSILON).rsqrt()
        for layer in self.mapping.values():
            x = GAIN * functional.leaky_relu(layer(x), LEAK)
        return x

    def stored_noise(self) -> list[Tensor]:
        return [layer.noise_const[None, None] for block in self.blocks for layer in block.layers]

    def draw_noise(self, count: int, rng: torch.Generator | None = None) -> list[Tensor]:
        """Fresh noise maps for `count` images, drawn on the CPU so that a seed means the same anywhere."""
        return [
            torch.randn(count, *each.shape[1:], generator=rng).to(each.device) for each in self.stored_noise()
        ]

    def forward(self, w: Tensor, noise: Sequence[Tensor]) -> Tensor:
        """Images from about -1 to 1, of latents (n, size) and a noise map (n, 1, side, side) a layer."""
        maps = iter(noise)
        x = self.blocks[0].const.expand(len(w), -1, -1, -1).contiguous(memory_format=torch.channels_last)
        image = None
        for block in self.blocks:
            for layer in block.layers:
                x = self._clamped(layer(x, w, next(maps)))
            rgb = self._clamped(block.torgb(x, w))
            image = rgb if image is None else rgb + _doubled(image)
        assert image is not None
        return image

    def _clamped(self, x: Tensor) -> Tensor:
        limit = self.architecture.clamp
        return x if limit is None else x.clamp(-limit, limit)


def _doubled(image: Tensor) -> Tensor:
    """Upsamples by 2 with zero padding. This equals inserting zeros and applying the binomial filter."""
    return functional.interpolate(functional.pad(image, (1, 1, 1, 1)), scale_factor=2, mode="bilinear")[
        ..., 2:-2, 2:-2
    ]
