"""Reads a generator from a plain state dict or safetensors, in NVIDIA's or rosinality's key layout."""

import argparse
import pickle
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from cutis.cleft.stylegan2.generator import Architecture, Generator
from cutis.errors import UsageError
from cutis.files import write_bytes
from cutis.formats import check_version

VERSION = 1
# Keys beside the weights. The first marks a generator of the nose and mouth, and holds the format's version.
MOUTH_KEY, CLAMP_KEY = "cutis_nose_and_mouth", "conv_clamp"
EVEN_TONE_KEY = "cutis_even_tone"
SMALLEST_PX, LARGEST_PX = 16, 1024  # VGG16 halves a picture four times.
WRAPPERS = ("g_ema", "G_ema", "state_dict", "g", "G")  # The moving average of the weights is preferred.
IGNORED = re.compile(r".*\.(resample_filter|kernel|w_avg)")  # Constants, and a mean that is recomputed.
ROSINALITY_LEAVES = {
    "conv.weight": "weight",
    "conv.modulation.weight": "affine.weight",
    "conv.modulation.bias": "affine.bias",
    "noise.weight": "noise_strength",
    "activate.bias": "bias",
}


@dataclass(frozen=True)
class Checkpoint:
    generator: Generator
    draws_mouths: bool  # Otherwise it draws whole faces in FFHQ's frame.
    even_tone: bool  # It draws every face in the standard skin colour.


def write_checkpoint(generator: Generator, path: Path) -> None:
    """Stores a generator of the nose and mouth in the standard skin colour."""
    state = {name: value.half().contiguous() for name, value in generator.state_dict().items()}
    write_bytes(path, save({**state, MOUTH_KEY: torch.tensor(VERSION), EVEN_TONE_KEY: torch.tensor(1)}))


def read_checkpoint(path: Path) -> Checkpoint:
    state = _tensors(path)
    version, clamp = state.pop(MOUTH_KEY, None), state.pop(CLAMP_KEY, None)
    even_tone = state.pop(EVEN_TONE_KEY, None) is not None
    if version is not None:
        check_version(int(version), VERSION, path)
    state = {name: value for name, value in state.items() if not IGNORED.fullmatch(name)}
    if "input.input" in state:
        state = {_from_rosinality(name): value for name, value in state.items()}
    if "synthesis.b4.const" not in state:
        raise UsageError(f"{path} holds no StyleGAN2 generator in NVIDIA's or rosinality's layout")
    try:
        architecture = _architecture(state, None if clamp is None else float(clamp))
    except IndexError as error:
        raise UsageError(f"{path} is not a whole StyleGAN2 generator") from error
    if not SMALLEST_PX <= architecture.pixels <= LARGEST_PX:
        raise UsageError(
            f"{path} draws {architecture.pixels} px: use one of {SMALLEST_PX} to {LARGEST_PX} px"
        )
    generator = Generator(architecture).requires_grad_(False)
    _fill(generator, state, path)
    return Checkpoint(generator, version is not None, even_tone)


def _tensors(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise UsageError(f"{path} is not a file")
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # About the protocol of a pickle that is then refused.
            # rosinality's training stores its arguments. That class only holds attributes, and runs nothing.
            torch.serialization.safe_globals([argparse.Namespace]),
        ):
            is_safetensors = path.suffix.lower() == ".safetensors"
            stored: Any = load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        SafetensorError,
        RuntimeError,
        EOFError,
        LookupError,
        ValueError,
    ) as error:
        raise UsageError(
            f"{path} is not a plain state dict or a .safetensors file. cutis never runs a pickle: "
            "export its weights as docs/cleft-method.md shows"
        ) from error
    if isinstance(stored, Mapping):
        stored = next((stored[name] for name in WRAPPERS if name in stored), stored)
    if not isinstance(stored, Mapping):
        return {}
    return {str(name).removeprefix("module."): each for name, each in stored.items() if torch.is_tensor(each)}


def _from_rosinality(key: str) -> str:
    """NVIDIA's name for a key. rosinality numbers the layers through, where NVIDIA groups them by size."""

    def styled(index: int, leaf: str) -> str:
        return f"synthesis.b{4 << (index + 1) // 2}.conv{1 - index % 2}.{ROSINALITY_LEAVES.get(leaf, leaf)}"

    def to_rgb(index: int, leaf: str) -> str:
        return f"synthesis.b{4 << index}.torgb.{ROSINALITY_LEAVES.get(leaf, leaf)}"

    parts = re.fullmatch(r"(\w+)\.(?:noise_)?(\d{1,2}(?!\d))?\.?(.*)", key)
    match parts.groups() if parts else ():
        case ("input", None, "input"):
            return "synthesis.b4.const"
        case ("style", str(index), leaf):
            return f"mapping.fc{int(index) - 1}.{leaf}"
        case ("conv1", None, leaf):
            return styled(0, leaf)
        case ("convs", str(index), leaf):
            return styled(int(index) + 1, leaf)
        case ("noises", str(index), ""):
            return styled(int(index), "noise_const")
        case ("to_rgb1", None, leaf):
            return to_rgb(0, leaf)
        case ("to_rgbs", str(index), leaf):
            return to_rgb(int(index) + 1, leaf)
    return key


def _architecture(state: Mapping[str, Tensor], clamp: float | None) -> Architecture:
    def run(names: Any) -> list[Tensor]:
        return [state[name] for name in takewhile(state.__contains__, names)]

    mapping = run(f"mapping.fc{index}.weight" for index in count())
    widths = tuple(each.shape[-4] for each in run(f"synthesis.b{4 << i}.conv1.weight" for i in count()))
    return Architecture(widths, (mapping[0].shape[1], *(each.shape[0] for each in mapping)), clamp)


def _fill(generator: Generator, state: Mapping[str, Tensor], path: Path) -> None:
    own = generator.state_dict()
    if unknown := state.keys() - own.keys():
        raise UsageError(
            f"{path} is not an unconditional StyleGAN2 with skip connections: it has {min(unknown)}"
        )
    for name, weight in own.items():
        if name not in state and name.endswith("noise_const"):  # Projection draws its own noise.
            continue
        # The layouts differ in axes of length 1.
        if name not in state or state[name].squeeze().shape != weight.squeeze().shape:
            raise UsageError(f"{path} is not a whole StyleGAN2 generator: {name} is missing or misshapen")
        if not state[name].isfinite().all():
            raise UsageError(f"{path} is damaged: {name} is not finite")
        weight.copy_(state[name].reshape(weight.shape))
