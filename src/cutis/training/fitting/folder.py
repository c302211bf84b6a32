"""Model folders: the networks that a run starts from, its checkpoints, and the finished model."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch

from cutis.errors import UsageError
from cutis.features.kinds import LESIONS, Feature
from cutis.features.model import MANIFEST, SHIPPED, ModelSpec, NetworkSpec, read_model, write_model
from cutis.files import replacing
from cutis.training.export import restore_network
from cutis.training.fitting.presets import Preset
from cutis.training.networks import ARCHITECTURES, Network
from cutis.training.split import Seen, write_seen

FIRST_THRESHOLD = 0.5


def starting_folders(preset: Preset, start: Path | None, afresh: bool) -> list[Path]:
    """The models to fine-tune, in order of preference: as in analysis, the shipped one backs a lab's."""
    if afresh and start:
        raise UsageError("--afresh and --from contradict each other: leave one out")
    backed = preset.fine_tunes and not afresh and (SHIPPED / MANIFEST).exists()
    return ([start] if start else []) + [SHIPPED] * backed


def starting_networks(
    features: Sequence[Feature], preset: Preset, folders: Sequence[Path]
) -> list[tuple[NetworkSpec, Network]]:
    """Networks that between them report `features`, and nothing else. What no folder has starts afresh."""
    starts, wanted = [], list(features)
    for folder in folders:
        for spec in read_model(folder).networks:
            if thresholds := {f: spec.thresholds[f] for f in wanted if f in spec.thresholds}:
                starts.append((reporting(spec, thresholds), restore_network(folder / spec.file)))
                wanted = [feature for feature in wanted if feature not in thresholds]
    return [*starts, *(_new_network(feature, preset) for feature in wanted)]


def reporting(spec: NetworkSpec, thresholds: dict[Feature, float]) -> NetworkSpec:
    """The same network, reporting just these features, in a file named for them."""
    return spec.model_copy(update={"thresholds": thresholds, "file": f"{'-'.join(thresholds)}.onnx"})


def _new_network(feature: Feature, preset: Preset) -> tuple[NetworkSpec, Network]:
    outputs = [feature, *[f"{feature}_centres"] * (preset.centres and feature in LESIONS)]
    torch.manual_seed(preset.plan.seed)
    network = ARCHITECTURES[preset.architecture](outputs=len(outputs), widths=preset.widths)
    spec = NetworkSpec(
        file=f"{feature}.onnx",
        outputs=tuple(outputs),  # type: ignore[arg-type]
        thresholds={feature: FIRST_THRESHOLD},
        mm_per_px=preset.mm_per_px[feature],
        encoding=preset.encoding,
        stride_px=network.stride_px,
        margin_px=network.reach_px,
    )
    return spec, network


def checkpoint_for(
    folder: Path, network: Network, spec: NetworkSpec, causes: object, overwrite: bool
) -> Path:
    """Named for the first weights and all else that shapes the run, so it is never resumed on other data."""
    identity, stem = hashlib.sha256(repr(causes).encode()), Path(spec.file).stem
    for weight in network.state_dict().values():
        identity.update(weight.numpy().tobytes())
    path = folder / f"checkpoint.{stem}.{identity.hexdigest()[:16]}.pt"
    if not (overwrite or path.exists()) and any(folder.glob(f"checkpoint.{stem}.*.pt")):
        raise UsageError(
            f"{folder} holds an unfinished run with other photos, labels, options or release of cutis: "
            "repeat that command to resume it, or add --overwrite"
        )
    return path


def carry_over(start: Path | None, features: Sequence[Feature], scratch: Path) -> list[NetworkSpec]:
    """Keeps what a lab's model had learnt of the features that this run did not train."""
    kept = []
    for spec in read_model(start).networks if start else ():
        if start and (rest := {f: value for f, value in spec.thresholds.items() if f not in features}):
            kept.append(reporting(spec, rest))
            shutil.copyfile(start / spec.file, scratch / kept[-1].file)
    return kept


def publish(model: ModelSpec, seen: Seen, scratch: Path, folder: Path) -> None:
    """The manifest goes first and comes back last, so new networks never run at old thresholds."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for spec in model.networks:
        with replacing(folder / spec.file) as path:
            shutil.copyfile(scratch / spec.file, path)
    write_seen(folder, seen)
    write_model(folder, model)
    for checkpoint in folder.glob("checkpoint.*.*.pt"):
        checkpoint.unlink()
