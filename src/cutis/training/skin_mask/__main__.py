"""Labels the pictures of `$CUTIS_DATA/train`, trains the skin network, and writes it to a file."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, nll_loss

from cutis.arrays import SQUARE, Array
from cutis.face.skin import COVER, NETWORK_FILE, ON_FACE, OTHER, PARTS, SKIN
from cutis.files import replacing
from cutis.inference.runtime import OnnxNetwork
from cutis.training.export import export_onnx
from cutis.training.loop import fit, step_rng
from cutis.training.plan import Plan
from cutis.training.skin_mask.labels import network_scores, whole_labels
from cutis.training.skin_mask.network import SkinNetwork, load_network
from cutis.training.skin_mask.pictures import (
    face_paths,
    is_side_view,
    person,
    picture_name,
    read_picture,
    store_tokens,
    stored_mesh,
    studio_wall,
)
from cutis.training.skin_mask.samples import Picture, Stage, draw_sample
from cutis.training.skin_mask.seeds import BEARD, FRINGE, GLASSES, MOUSTACHE, UNKNOWN
from cutis.training.skin_mask.teacher import teacher_scores, train_head

PLAN = Plan(steps=2000, learning_rate=3e-3, weight_decay=0.02, average=0.99, max_gradient_norm=2, seed=1)
# A short second run shows fewer coverings, and more beards, side views and things that fooled the first.
SECOND_PLAN = replace(PLAN, steps=400, learning_rate=1e-3)
BATCH = 16
# Small crops are quick, and are enough to learn coverings from. Large ones show the whole head.
SIDES_PX = (112, 112, 112, 176)
CLASS_WEIGHTS = {OTHER: 1.0, SKIN: 1.0, PARTS: 1.5, COVER: 2.0}
COVER_OR_OTHER_WEIGHT = 0.2
# Large coverings are learnt within a few hundred steps. Small ones have few pixels, so from this step on more
# of them are drawn, and their pixels weigh more.
SMALL_COVERS_FROM_STEP = 650
SMALL_COVER_WEIGHT = 3.0
SMALL_COVER_PX = 11  # Across, in the output: about 25 mm
# Unlabelled streaks come to be taken for fingers, and that costs skin along the edge of a photo.
STREAKS_FROM_STEP = 1250
ON_FACE_WEIGHT = 0.1


def _repeats(path: Path) -> int:
    """Turned heads, beards, fringes and glasses are rare in the pictures, and are drawn more often."""
    if "profile" in path.parent.name:
        return 9
    rare = (
        path.parent.name.endswith(("3quarter", "cheek"))
        or person(path) in BEARD | FRINGE | GLASSES | MOUSTACHE
    )
    return 3 if rare else 1


def loss(logits: Tensor, labels: Tensor, on_face: Tensor, weights: Tensor) -> Tensor:
    scores = logits[:, :ON_FACE].log_softmax(dim=1)
    # Taking a covering for other things that are not skin, or the reverse, is only a small error.
    either = torch.logaddexp(scores[:, OTHER], scores[:, COVER])
    merged = torch.stack([either, scores[:, SKIN], scores[:, PARTS], either], dim=1)
    scores = torch.lerp(merged, scores, COVER_OR_OTHER_WEIGHT)
    classes = (
        nll_loss(scores, labels, ignore_index=UNKNOWN, reduction="none") * weights
    ).sum() / weights.sum()
    known = (on_face != UNKNOWN).float()
    errors = binary_cross_entropy_with_logits(logits[:, ON_FACE], on_face * known, known, reduction="sum")
    return classes + ON_FACE_WEIGHT * errors / known.sum().clamp(min=1)


def pixel_weights(labels: Array, small_covers: bool) -> Array:
    weights = np.select([labels == each for each in CLASS_WEIGHTS], list(CLASS_WEIGHTS.values()))
    if small_covers:
        cover = (labels == COVER).view(np.uint8)
        large = cv2.morphologyEx(cover, cv2.MORPH_OPEN, np.ones((SMALL_COVER_PX,) * 2, np.uint8))
        weights[cover > large] *= SMALL_COVER_WEIGHT
    return weights.astype(np.float32)


def draw_batch(step: int, faces: list[Picture], closeups: list[Picture]) -> list[Array]:
    """Images, and at half their size the other arguments of `loss`."""
    rng = step_rng(PLAN.seed, step)
    stage = Stage(
        SIDES_PX[step % len(SIDES_PX)],
        step >= SMALL_COVERS_FROM_STEP,
        step >= STREAKS_FROM_STEP,
        step >= PLAN.steps,
    )
    samples = [draw_sample(rng, faces, closeups, stage) for _ in range(BATCH)]
    images, *targets = zip(*samples, strict=True)
    halve = partial(cv2.resize, dsize=None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST_EXACT)
    labels, on_face = (np.array([halve(each) for each in target], np.int64) for target in targets)
    return [
        np.array(images),
        labels,
        on_face,
        np.array([pixel_weights(each, stage.small_covers) for each in labels]),
    ]


def labelled_faces(paths: Sequence[Path], scores: Callable[[Path], Array], work: Path) -> list[Picture]:
    faces = []
    for path in paths:
        mesh, stored = stored_mesh(path, work), work / "labels" / f"{picture_name(path)}.npy"
        if not stored.exists():
            with replacing(stored) as scratch:
                np.save(scratch, whole_labels(path, scores(path), mesh))
        rgb, backdrop = read_picture(path), None
        if "london" in path.parts:
            backdrop = cv2.blur(cv2.dilate(studio_wall(rgb) * np.uint8(255), SQUARE), (3, 3))
        faces += [Picture(rgb, np.load(stored), mesh, backdrop)] * _repeats(path)
    return faces


def main(work: Path, start: Path | None, output: Path) -> None:
    train = Path(os.environ["CUTIS_DATA"], "train")
    paths = face_paths(train)
    scores: Callable[[Path], Array]
    if start:
        scores = partial(network_scores, network=OnnxNetwork(start))
    else:
        store_tokens(paths, work / "tokens")
        scores = partial(teacher_scores, head=train_head(paths, work), work=work)
    faces = labelled_faces(paths, scores, work)
    middles = [read_picture(path)[40:-60, 30:-30] for path in sorted(train.glob("closeups/*.jpg"))]
    closeups = [Picture(rgb, np.full(rgb.shape[:2], SKIN, np.uint8)) for rgb in middles]

    def report(step: int, value: float) -> None:
        if step % 50 == 0:
            print(f"step {step}: loss {value:.3f}", file=sys.stderr)

    torch.manual_seed(PLAN.seed)
    network = load_network(start) if start else SkinNetwork()
    batch_at = partial(draw_batch, faces=faces, closeups=closeups)
    fit(network, batch_at, loss, PLAN, checkpoint=work / "checkpoint.pt", on_step=report)
    bearded = [path for path in paths if person(path) in BEARD | MOUSTACHE]
    faces += labelled_faces([*bearded, *bearded, *filter(is_side_view, paths)], scores, work)
    fit(
        network,
        lambda step: batch_at(PLAN.steps + step),
        loss,
        SECOND_PLAN,
        checkpoint=work / "second-checkpoint.pt",
        on_step=report,
    )
    export_onnx(network, output, inputs=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m cutis.training.skin_mask", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for labels and checkpoints; a stopped run resumes")
    parser.add_argument(
        "--start",
        type=Path,
        metavar="FILE",
        help="a skin.onnx that labels the pictures and is trained further",
    )
    parser.add_argument(
        "--output", type=Path, default=NETWORK_FILE, help="by default, the package's own file"
    )
    main(**vars(parser.parse_args()))
