"""The steps of a training run that need PyTorch: making or restoring each network, and optimising it."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import OutOfMemoryError, Tensor
from torch.nn import functional

from cutis.errors import UsageError
from cutis.features.kinds import Feature, kind_of
from cutis.features.model import NetworkSpec, read_model
from cutis.training.export import restore_network
from cutis.training.fitting.examples import Example, reporting, trained_outputs
from cutis.training.fitting.patches import batches
from cutis.training.fitting.presets import Loss, Preset
from cutis.training.loop import fit
from cutis.training.networks import ARCHITECTURES, Network
from cutis.training.photos import Run

FIRST_THRESHOLD = 0.5


def starting_networks(
    features: Sequence[Feature], preset: Preset, folders: Sequence[Path]
) -> list[tuple[NetworkSpec, Network]]:
    """Restores networks for `features` from `folders`. A feature that none of them has gets a new one."""
    starts, wanted = [], list(features)
    for folder in folders:
        for spec in read_model(folder).networks:
            if thresholds := {f: spec.thresholds[f] for f in wanted if f in spec.thresholds}:
                starts.append((reporting(spec, thresholds), restore_network(folder / spec.file)))
                wanted = [feature for feature in wanted if feature not in thresholds]
    return [*starts, *(_new_network(feature, preset) for feature in wanted)]


def _new_network(feature: Feature, preset: Preset) -> tuple[NetworkSpec, Network]:
    kind = kind_of(feature)
    outputs = (feature, f"{feature}_centres") if preset.centres and kind.shape == "lesions" else (feature,)
    torch.manual_seed(preset.plan.seed)
    network = ARCHITECTURES[preset.architecture](outputs=len(outputs), widths=preset.widths)
    spec = NetworkSpec(
        file=f"{feature}.onnx",
        outputs=outputs,
        thresholds={feature: FIRST_THRESHOLD},
        mm_per_px=preset.mm_per_px[feature] if preset.mm_per_px else kind.mm_per_px,
        encoding=preset.encoding,
        stride_px=network.stride_px,
        margin_px=network.reach_px,
    )
    return spec, network


def checkpoint_for(
    folder: Path, network: Network, spec: NetworkSpec, settings: object, overwrite: bool
) -> Path:
    """The checkpoint's path. It holds a hash of the weights and `settings`, so only this run resumes it."""
    identity, stem = hashlib.sha256(repr(settings).encode()), Path(spec.file).stem
    for weight in network.state_dict().values():
        identity.update(weight.numpy().tobytes())
    path = folder / f"checkpoint.{stem}.{identity.hexdigest()[:16]}.pt"
    if not (overwrite or path.exists()) and any(folder.glob(f"checkpoint.{stem}.*.pt")):
        raise UsageError(
            f"{folder} holds an unfinished run with other photos, labels, options or release of cutis: "
            "repeat that command to resume it, or add --overwrite"
        )
    return path


def fit_network(
    network: Network,
    spec: NetworkSpec,
    examples: Sequence[Example],
    checkpoint: Path,
    preset: Preset,
    device: str,
    run: Run,
) -> None:
    channels = [spec.outputs.index(output) for output in trained_outputs(spec)]

    def loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return LOSSES[preset.loss](logits[..., channels, :, :], targets, weights)

    def on_step(done: int, _: float) -> None:
        run.on_progress(f"Training {Path(spec.file).stem}", done, preset.plan.steps)

    batch_at = batches(examples, spec, preset)
    try:
        fit(network, batch_at, loss, preset.plan, device=device, checkpoint=checkpoint, on_step=on_step)
    except OutOfMemoryError as error:
        raise UsageError(f"{preset.batch} patches do not fit in the GPU's memory: lower --batch") from error


# Each loss takes logits, targets and weights of (batch, outputs, height, width). The logits of a deeply
# supervised network have one more axis in front, and its depths are averaged.
_PIXELS = (-4, -2, -1)


def cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    each = functional.binary_cross_entropy_with_logits(logits, targets.expand_as(logits), reduction="none")
    return _weighted_mean(each, weights)


def f1_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """One minus the soft F1 of the batch. Squaring the terms keeps the minimum at a fractional target."""
    scores = logits.sigmoid()
    both = (weights * scores * targets).sum(_PIXELS)
    either = (weights * (scores.square() + targets.square())).sum(_PIXELS)
    each = 1 - (2 * both + 1) / (either + 1)
    return each.mean() * len(weights[0]) / _labelled_outputs(weights)


def l1(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return _weighted_mean((logits.sigmoid() - targets).abs(), weights)


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return ((values * weights).sum((-3, *_PIXELS)) / weights.sum().clamp(min=1)).mean()


def _labelled_outputs(weights: Tensor) -> Tensor:
    return (weights.sum(_PIXELS) > 0).sum().clamp(min=1)


LOSSES: dict[Loss, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "cross-entropy+f1": lambda *batch: cross_entropy(*batch) + f1_loss(*batch),
    "cross-entropy": cross_entropy,
    "l1": l1,
}
