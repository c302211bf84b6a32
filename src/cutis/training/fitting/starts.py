"""The networks that a training run starts from."""

from collections.abc import Sequence
from pathlib import Path

import torch

from cutis.errors import UsageError
from cutis.features.kinds import LESIONS, Feature
from cutis.features.model import MANIFEST, SHIPPED, NetworkSpec, read_model
from cutis.training.export import restore_network
from cutis.training.fitting.recipes import Recipe
from cutis.training.networks import ARCHITECTURES, Network

FIRST_THRESHOLD = 0.5


def starting_folders(recipe: Recipe, start: Path | None, afresh: bool) -> list[Path]:
    """The models to fine-tune, in order of preference: as in analysis, the shipped one backs a lab's."""
    if afresh and start:
        raise UsageError("--afresh and --from contradict each other: leave one out")
    backed = recipe.fine_tunes and not afresh and (SHIPPED / MANIFEST).exists()
    return ([start] if start else []) + [SHIPPED] * backed


def starting_networks(
    features: Sequence[Feature], recipe: Recipe, folders: Sequence[Path]
) -> list[tuple[NetworkSpec, Network]]:
    """Networks that between them report `features`, and nothing else. What no folder has starts afresh."""
    starts, wanted = [], list(features)
    for folder in folders:
        for spec in read_model(folder).networks:
            if thresholds := {f: spec.thresholds[f] for f in wanted if f in spec.thresholds}:
                starts.append((reporting(spec, thresholds), restore_network(folder / spec.file)))
                wanted = [feature for feature in wanted if feature not in thresholds]
    return [*starts, *(_new_network(feature, recipe) for feature in wanted)]


def reporting(spec: NetworkSpec, thresholds: dict[Feature, float]) -> NetworkSpec:
    """The same network, reporting just these features, in a file named for them."""
    return spec.model_copy(update={"thresholds": thresholds, "file": f"{'-'.join(thresholds)}.onnx"})


def _new_network(feature: Feature, recipe: Recipe) -> tuple[NetworkSpec, Network]:
    outputs = [feature, *[f"{feature}_centres"] * (recipe.centres and feature in LESIONS)]
    torch.manual_seed(recipe.plan.seed)
    network = ARCHITECTURES[recipe.architecture](outputs=len(outputs), widths=recipe.widths)
    spec = NetworkSpec(
        file=f"{feature}.onnx",
        outputs=tuple(outputs),  # type: ignore[arg-type]
        thresholds={feature: FIRST_THRESHOLD},
        mm_per_px=recipe.mm_per_px[feature],
        encoding=recipe.encoding,
        stride_px=network.stride_px,
        margin_px=network.reach_px,
    )
    return spec, network
