"""Both phases of training, and the model folder that they end in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from cutis.arrays import Array, Map
from cutis.face.view import SkinView
from cutis.features import kinds
from cutis.features.kinds import Feature
from cutis.features.model import ModelSpec, NetworkSpec, write_model
from cutis.features.network import score_maps
from cutis.training.export import export_onnx
from cutis.training.loop import fit
from cutis.training.networks import Network, SlimUNet
from cutis.training.plan import Plan
from cutis.training.shipped import proposals, review
from cutis.training.shipped.anatomy import with_eyelids
from cutis.training.shipped.batches import batches, loss
from cutis.training.shipped.sources import CREDITS, SCALES, Source
from cutis.training.shipped.tasks import LESIONS, PORES, TASKS, WRINKLES, Task

SEED = 0
LEARNING_RATES = (5e-3, 4e-3)
# From the tuning half of each set: `python benchmarks/detection.py thresholds`. Each is near the top of its
# curve, except that spots would score best at 0.28, where many plain but unlabelled spots are lost.
THRESHOLDS: dict[Feature, float] = {"pores": 0.3, "acne": 0.36, "spots": 0.2, "wrinkles": 0.45}

Sources = dict[float, list[Source]]
Report = Callable[[int, float], None]


def first_phase(task: Task, sources: Sources, work: Path, report: Report | None = None) -> Network:
    """Learns from rendered features alone."""
    faces = _faces(task, sources)
    if task.name == WRINKLES.name:
        faces = [proposals.doubt_ridges(face) for face in faces]
    torch.manual_seed(SEED)
    network = SlimUNet(3, len(task.outputs), task.widths)
    return _fit(network, replace(task, steadiness=()), faces, 0, work, report)


def label_real_features(task: Task, sources: Sources, network: Network, sheets: Path) -> list[Source]:
    """The photos of the second phase, with the proposals of `network` as the review corrects them."""
    verdicts = review.read_verdicts()
    rejected = {name for name, said in verdicts.items() if any(each.kind == task.name for each in said)}
    predict = predictor(task, network)
    faces = _faces(task, sources)
    closeups = [source for source in sources[task.mm_per_px] if source.is_closeup]
    if task.name == LESIONS.name:
        found = [(source, proposals.propose_lesions(source, predict)) for source in faces + closeups]
        for feature in kinds.LESIONS:
            real = [(source, each[feature]) for source, each in found if not source.is_generated]
            review.write_lesion_sheets(sheets, feature, real)
        return [
            proposals.label_lesions(
                source, each, [said for said in verdicts[source.name] if said.kind not in TASKS]
            )
            for source, each in found
            if source.name not in rejected
        ]
    if task.name == PORES.name:
        labelled = [proposals.propose_pores(source, predict) for source in closeups]
        review.write_mask_sheets(sheets, "pores", labelled, 200)
        return faces + [source for source in labelled if source.name not in rejected] * 2
    labelled = [proposals.propose_lines(face, predict) for face in faces]
    labelled.sort(key=lambda source: -int(source.labels["wrinkles"][..., 0].sum()))
    review.write_mask_sheets(sheets, "wrinkles", labelled, 400)
    return [source for source in labelled if source.name not in rejected]


def second_phase(
    task: Task, labelled: Sequence[Source], network: Network, work: Path, report: Report | None = None
) -> Network:
    """Goes on from the first phase, on real and rendered features together."""
    return _fit(network, task, labelled, 1, work, report)


def predictor(task: Task, network: Network) -> proposals.Predict:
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
        thresholds={feature: value for feature, value in THRESHOLDS.items() if feature in task.outputs},
        mm_per_px=task.mm_per_px,
        stride_px=network.stride_px,
        margin_px=network.reach_px,
    )


def write_folder(folder: Path, networks: dict[str, Network]) -> None:
    specs = tuple(network_spec(TASKS[name], network) for name, network in networks.items())
    for spec, network in zip(specs, networks.values(), strict=True):
        export_onnx(network, folder / spec.file)
    training: dict[str, Any] = {"recipe": "python -m cutis.training.shipped", "seed": SEED}
    write_model(folder, ModelSpec(name="cutis-2", networks=specs, credits=CREDITS, training=training))


def _faces(task: Task, sources: Sources) -> list[Source]:
    return [
        replace(source, stored=with_eyelids(source.stored)) if task.upright else source
        for source in sources[max(task.mm_per_px, SCALES[1])]
        if not source.is_closeup
        and source.stored.photo_mm_per_px <= task.coarsest_photo
        and (source.stored.landmarks is not None or not task.upright)
    ]


def _fit(
    network: Network, task: Task, sources: Sequence[Source], phase: int, work: Path, report: Report | None
) -> Network:
    drawn = [each for each in sources for _ in range(1 if each.is_generated else task.photo_repeats)]
    plan = Plan(task.steps[phase], LEARNING_RATES[phase], weight_decay=0.03, average=0.997, seed=SEED + phase)
    checkpoint = work / f"{task.name}-phase-{phase + 1}.pt"
    batch_at = batches(task, drawn, plan.seed)
    fit(network, batch_at, partial(loss, task), plan, checkpoint=checkpoint, on_step=report)
    return network
