"""The networks that cutis can train, by the name that an exported file records."""

from cutis.training.networks.base import Network
from cutis.training.networks.compact import CompactUNet
from cutis.training.networks.nested import NestedUNet
from cutis.training.networks.slim import SlimUNet
from cutis.training.networks.unet import UNet

ARCHITECTURES: dict[str, type[Network]] = {
    "compact": CompactUNet,
    "slim": SlimUNet,
    "unet": UNet,
    "unet++": NestedUNet,
}

__all__ = ["ARCHITECTURES", "CompactUNet", "NestedUNet", "Network", "SlimUNet", "UNet"]
