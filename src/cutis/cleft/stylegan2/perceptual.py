"""LPIPS (Zhang et al., CVPR 2018) on VGG16, with the linear weights of its authors' package."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from cutis.arrays import Map, Rgb
from cutis.errors import UsageError
from cutis.inference.pytorch import torch_device

BACKBONE = ("timm/vgg16.tv_in1k", "model.safetensors")
STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # VGG16's convolutions, between poolings
IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LARGEST_PX = 256  # StyleGAN2's projector shrinks larger pictures, since VGG16 was trained on 224 px.

Convolution = tuple[Tensor, Tensor]  # Weight and bias


class Lpips:
    """Pictures are (n, 3, side, side), from -1 to 1."""

    def __init__(self, stages: Sequence[Sequence[Convolution]], channel_weights: Sequence[Tensor]) -> None:
        self._stages, self._channel_weights = stages, channel_weights

    def features(self, pictures: Tensor) -> list[Tensor]:
        if pictures.shape[-1] > LARGEST_PX:
            pictures = functional.adaptive_avg_pool2d(pictures, LARGEST_PX)
        mean, spread = (pictures.new_tensor(each)[:, None, None] for each in (IMAGENET_MEAN, IMAGENET_SD))
        x = ((pictures / 2 + 0.5 - mean) / spread).contiguous(memory_format=torch.channels_last)
        found = []
        for index, stage in enumerate(self._stages):
            x = functional.max_pool2d(x, 2) if index else x
            for weight, bias in stage:
                x = functional.relu_(functional.conv2d(x.to(weight.dtype), weight, bias, padding=1))
            found.append(x * ((x * x).sum(dim=1, keepdim=True) + 1e-10).rsqrt())
        return found

    def distances(self, pictures: Tensor, target: Sequence[Tensor]) -> Tensor:
        """The distance of each picture from a target, which is given by its `features`."""
        return torch.stack([each.mean(dim=(1, 2)) for each in self._maps(pictures, target)]).sum(dim=0)

    def map(self, one: Rgb, other: Rgb) -> Map:
        """Where two pictures from 0 to 1 differ."""
        pair = as_batch([one, other], self._channel_weights[0].device)
        maps = self._maps(pair[:1], self.features(pair[1:]))
        large = [functional.interpolate(each[None], one.shape[:2], mode="bilinear") for each in maps]
        return torch.cat(large).sum(dim=(0, 1)).cpu().numpy()

    def _maps(self, pictures: Tensor, target: Sequence[Tensor]) -> Iterator[Tensor]:
        for own, other, weights in zip(self.features(pictures), target, self._channel_weights, strict=True):
            apart = own - other
            yield (apart * apart * weights).sum(dim=1).float()


def as_batch(pictures: Sequence[Rgb], device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(pictures, np.float32) * 2 - 1).permute(0, 3, 1, 2).to(device)


@cache
def load_lpips(device: str = "cpu", dtype: torch.dtype = torch.float32) -> Lpips:
    def placed(tensor: Tensor) -> Tensor:
        tensor = tensor.to(torch_device(device), dtype)
        return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor

    with files("lpips").joinpath("weights/v0.1/vgg.pth").open("rb") as file:
        linear = torch.load(file, "cpu", weights_only=True)
    with safe_open(_backbone_file(), "pt") as vgg:

        def convolution(index: int) -> Convolution:
            weight, bias = (placed(vgg.get_tensor(f"features.{index}.{part}")) for part in ("weight", "bias"))
            return weight, bias

        stages = [[convolution(index) for index in stage] for stage in STAGES]
    return Lpips(stages, [placed(linear[f"lin{index}.model.1.weight"]) for index in range(len(STAGES))])


def _backbone_file() -> str:
    """The path of VGG16's weights. They are downloaded only if they are not in the cache."""
    if isinstance(cached := try_to_load_from_cache(*BACKBONE), str):
        return cached
    try:
        return hf_hub_download(*BACKBONE)
    except Exception as error:  # Those of the hub and of its HTTP client share no base class.
        raise UsageError(
            f"LPIPS needs {BACKBONE[0]} (550 MB) from Hugging Face, once, and the download failed "
            f"({type(error).__name__}): connect, or copy it into the Hugging Face cache"
        ) from error
