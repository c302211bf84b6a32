"""The age network: a small pretrained encoder, and a mean over the skin."""

import timm
from torch import Tensor, nn

ENCODER = "mobilenetv3_large_100.ra_in1k"
MIDDLE_YEARS, SPREAD_YEARS = 45.0, 20.0


class AgeNetwork(nn.Module):
    """From `network_input` to years."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        encoder = timm.create_model(ENCODER, pretrained=pretrained)
        blocks = list(encoder.get_submodule("blocks").children())
        stem = (encoder.get_submodule(name) for name in ("conv_stem", "bn1"))
        # These are the slowest stages to train, and their edge and colour filters serve as they are.
        self.fixed = nn.Sequential(*stem, *blocks[:2]).requires_grad_(False)
        # The encoder's last block would take the file past 10 MB.
        self.trained = nn.Sequential(*blocks[2:5], *list(blocks[5].children())[:2])
        self.head = nn.Sequential(nn.Conv2d(160, 256, 1), nn.ReLU(), nn.Conv2d(256, 2, 1))

    def forward(self, images: Tensor) -> Tensor:
        """Each place gives an age and a weight, so that a place without skin can abstain."""
        ages, weights = self.head(self.trained(self.fixed(images))).flatten(2).unbind(1)
        return MIDDLE_YEARS + SPREAD_YEARS * (ages * weights.softmax(dim=1)).sum(dim=1)
