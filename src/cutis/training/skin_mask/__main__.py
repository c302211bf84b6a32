"""Labels the pictures of `$CUTIS_DATA/train`, trains the network, and writes it into the package."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from cutis.arrays import Array
from cutis.face.skin import NETWORK_FILE, SKIN
from cutis.training.export import export_onnx
from cutis.training.loop import fit, step_rng
from cutis.training.plan import Plan
from cutis.training.skin_mask.network import SkinNetwork
from cutis.training.skin_mask.pictures import face_paths, read_picture, store_tokens
from cutis.training.skin_mask.samples import Picture, draw_sample
from cutis.training.skin_mask.seeds import BEARD, FRINGE, GLASSES, MOUSTACHE, UNKNOWN
from cutis.training.skin_mask.teacher import person, stored_mesh, train_head, whole_labels

PLAN = Plan(steps=3000, learning_rate=2.5e-3, weight_decay=0.02, average=0.99, max_gradient_norm=2, seed=1)
BATCH = 12


def _repeats(path: Path) -> int:
    """Turned heads, beards, fringes and glasses are rare in the pictures, and are drawn more often."""
    if "profile" in path.parent.name:
        return 6
    return 3 if "3quarter" in path.parent.name or person(path) in BEARD | FRINGE | GLASSES | MOUSTACHE else 1


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits, labels, torch.tensor([1, 1, 1.5]), ignore_index=UNKNOWN)


def main(work: Path) -> None:
    train = Path(os.environ["CUTIS_DATA"], "train")
    paths = face_paths(train)
    store_tokens(paths, work / "tokens")
    head = train_head(paths, work)
    faces = []
    for path in paths:
        labels, mesh = whole_labels(path, head, work), stored_mesh(path, work)
        faces += [Picture(read_picture(path), labels, mesh, "london" in path.parts)] * _repeats(path)
    middles = [read_picture(path)[40:-60, 30:-30] for path in sorted(train.glob("closeups/*.jpg"))]
    closeups = [Picture(rgb, np.full(rgb.shape[:2], SKIN, np.uint8)) for rgb in middles]

    def batch_at(step: int) -> tuple[Array, Array]:
        rng = step_rng(PLAN.seed, step)
        images, labels = zip(*(draw_sample(rng, faces, closeups) for _ in range(BATCH)), strict=True)
        halved = [
            cv2.resize(each, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST_EXACT) for each in labels
        ]
        return np.array(images, np.float32), np.array(halved, np.int64)

    def report(step: int, loss: float) -> None:
        if step % 50 == 0:
            print(f"step {step} of {PLAN.steps}: loss {loss:.3f}", file=sys.stderr)

    torch.manual_seed(PLAN.seed)
    network = SkinNetwork()
    fit(network, batch_at, _loss, PLAN, checkpoint=work / "checkpoint.pt", on_step=report)
    export_onnx(network, NETWORK_FILE, inputs=3)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
