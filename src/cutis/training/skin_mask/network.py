"""The skin-mask network: the first two thirds of MobileNetV3 under a light decoder."""

from pathlib import Path

import onnx
import timm
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn.functional import interpolate

from cutis.face.skin import COVER, ON_FACE, OTHER
from cutis.training.skin_mask.pictures import IMAGENET_MEAN, IMAGENET_SD

ENCODER = "mobilenetv3_large_100.ra_in1k"


def _conv(inputs: int, outputs: int, size: int = 3, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, padding=dilation * (size // 2), dilation=dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class SkinNetwork(nn.Module):
    """From RGB, 0 to 1, to the logits of the four classes and of `ON_FACE`, at half the size."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        encoder = timm.create_model(ENCODER, pretrained=pretrained)
        blocks = list(encoder.get_submodule("blocks").children())
        stem = nn.Sequential(encoder.get_submodule("conv_stem"), encoder.get_submodule("bn1"), blocks[0])
        self.stages = nn.ModuleList([stem, blocks[1], blocks[2], nn.Sequential(blocks[3], blocks[4])])
        # These are the slowest stages to train, and their edge and colour filters serve as they are.
        self.stages[:2].requires_grad_(False)
        self.context = nn.Sequential(_conv(112, 64, dilation=2), _conv(64, 64, dilation=3))
        self.merges = nn.ModuleList(
            [_conv(112 + 64, 48), _conv(48 + 40, 32), _conv(32 + 24, 16), _conv(32, 16)]
        )
        self.head = nn.Conv2d(16, ON_FACE, 1)
        self.face_head = nn.Conv2d(48, 1, 1)
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.sd = nn.Buffer(torch.tensor(IMAGENET_SD).view(3, 1, 1))

    def train(self, mode: bool = True) -> "SkinNetwork":
        super().train(mode)
        self.stages[:2].eval()
        return self

    def forward(self, images: Tensor) -> Tensor:
        features = [(images - self.mean) / self.sd]
        for stage in self.stages:
            features.append(stage(features[-1]))
        merged = self.merges[0](torch.cat([self.context(features[-1]), features.pop()], 1))
        on_face = interpolate(self.face_head(merged), scale_factor=8.0, mode="bilinear")
        for merge in list(self.merges)[1:]:
            merged = merge(torch.cat([interpolate(merged, scale_factor=2.0), features.pop()], 1))
        return torch.cat([self.head(merged), on_face], 1)


def load_network(path: Path) -> SkinNetwork:
    """The network with the weights of an exported one. That of release 0.2.0 has only three classes."""
    network = SkinNetwork(pretrained=False)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
    weights = network.state_dict()
    for name in weights.keys() & stored.keys():
        weights[name][: len(stored[name])] = torch.tensor(stored[name])
    if len(stored["head.bias"]) == COVER:  # A covering begins as a less likely kind of `OTHER`.
        weights["head.weight"][COVER] = weights["head.weight"][OTHER]
        weights["head.bias"][COVER] = weights["head.bias"][OTHER] - 2
    return network
