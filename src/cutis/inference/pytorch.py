"""PyTorch's device and precision. Only training and the StyleGAN2 route import this module."""

import torch

from cutis.errors import UsageError


def torch_device(name: str) -> torch.device:
    if name not in ("cpu", "cuda"):
        raise UsageError(f"unknown device {name!r}: use cpu or cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no CUDA device: install a CUDA build of it, or use --device cpu")
    return torch.device(name)


def fast_at_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is emulated it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def half_precision(device: torch.device) -> torch.autocast:
    """A block in which networks run in bfloat16, if the device is fast at it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_at_bfloat16(device))
