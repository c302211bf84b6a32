"""Both phases of training, and the model folder that they end in.

The first phase learns from rendered features alone. Left unlabelled, real features would teach a network
to mark only what looks rendered. So the first network proposes labels for them, which anatomy and a review
correct, and the second phase learns from both kinds. All of these labels are model-labelled.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import numpy_helper

from cutis.arrays import Array, Map
from cutis.face.view import SkinView
from cutis.features.model import MANIFEST, ModelSpec, NetworkSpec, read_model, write_model
from cutis.features.network import score_maps
from cutis.training.export import export_onnx
from cutis.training.loop import fit
from cutis.training.networks import Network, SlimUNet
from cutis.training.plan import Plan
from cutis.training.shipped.batches import batches, loss
from cutis.training.shipped.sources import CREDITS, Source
from cutis.training.shipped.task import Predict, Task

SEED = 0

Report = Callable[[int, float], None]


def first_phase(task: Task, photos: Sequence[Source], work: Path, report: Report | None = None) -> Network:
    torch.manual_seed(SEED)
    network = SlimUNet(3, len(task.outputs), task.widths)
    return _fit(network, replace(task, steadiness=()), photos, 0, work, report)


def second_phase(
    task: Task, labelled: Sequence[Source], network: Network, work: Path, report: Report | None = None
) -> Network:
    return _fit(network, task, labelled, 1, work, report)


def predictor(task: Task, network: Network) -> Predict:
    """Runs `network` on a view and on its mirror image, and gives the mean of each map."""
    spec = network_spec(task, network)

    @torch.no_grad()
    def run(batch: Array) -> Array:
        images = torch.from_numpy(batch).contiguous(memory_format=torch.channels_last)
        return ((network(images) + network(images.flip(3)).flip(3)) / 2).numpy()

    def predict(view: SkinView) -> dict[str, Map]:
        return score_maps(run, spec, view)

    return predict


def network_spec(task: Task, network: Network) -> NetworkSpec:
    return NetworkSpec(
        file=f"{task.name}.onnx",
        outputs=task.outputs,
        thresholds=task.thresholds,
        mm_per_px=task.detection_mm_per_px or task.mm_per_px,
        stride_px=network.stride_px,
        margin_px=network.reach_px,
    )


def write_network(folder: Path, task: Task, network: Network) -> None:
    """Adds `network` to the model in `folder`, or replaces it there. Other networks stay as they are."""
    specs = {each.file: each for each in read_model(folder).networks} if (folder / MANIFEST).exists() else {}
    spec = network_spec(task, network)
    specs[spec.file] = spec
    export_onnx(network, folder / spec.file)
    training: dict[str, Any] = {"recipe": "python -m cutis.training.shipped", "seed": SEED}
    write_model(
        folder, ModelSpec(name="cutis-3", networks=tuple(specs.values()), credits=CREDITS, training=training)
    )


def average_with_start(trained: Path, start: Path) -> None:
    """Moves the weights in `trained` halfway back to `start`, which regains much that further steps lost."""
    model = onnx.load(start)
    for old, new in zip(model.graph.initializer, onnx.load(trained).graph.initializer, strict=True):
        before, after = numpy_helper.to_array(old), numpy_helper.to_array(new)
        if before.dtype.kind == "f":
            old.CopyFrom(numpy_helper.from_array(before + (after - before) / 2, old.name))
    onnx.save(model, trained)


def _fit(
    network: Network, task: Task, sources: Sequence[Source], phase: int, work: Path, report: Report | None
) -> Network:
    drawn = [each for each in sources for _ in range(1 if each.is_generated else task.photo_repeats)]
    plan = Plan(
        task.steps[phase], task.learning_rates[phase], weight_decay=0.03, average=0.997, seed=SEED + phase
    )
    checkpoint = work / f"{task.name}-phase-{phase + 1}.pt"
    batch_at = batches(task, drawn, plan.seed)
    fit(network, batch_at, partial(loss, task), plan, checkpoint=checkpoint, on_step=report)
    return network
