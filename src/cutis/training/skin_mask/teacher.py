"""The teacher for training from scratch: a small head on DINOv2's tokens, fitted to the seed labels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from cutis.arrays import Array
from cutis.face.skin import OTHER
from cutis.training.loop import fit, step_rng
from cutis.training.plan import Plan
from cutis.training.skin_mask.pictures import (
    PATCH_PX,
    person,
    picture_name,
    read_picture,
    stored_mesh,
    studio_wall,
)
from cutis.training.skin_mask.seeds import (
    BEARD,
    FRINGE,
    GLASSES,
    MOUSTACHE,
    REVIEWED,
    UNKNOWN,
    lay_out,
    seed_labels,
)

SPLIT = 4  # The head labels this many cells across each token.
PLAN = Plan(steps=1500, learning_rate=2e-3, optimiser="adamw", weight_decay=0.1, schedule="cosine", seed=1)
TOKENS_A_STEP = 1024
RARE_WEIGHT = 3


def _tokens(path: Path, work: Path) -> Array:
    return np.load(work / "tokens" / f"{picture_name(path)}.npy")


def train_head(paths: Sequence[Path], work: Path) -> nn.Module:
    tokens, cells = [], []
    for path in paths:
        if person(path) in REVIEWED and (mesh := stored_mesh(path, work)) is not None:
            picture = read_picture(path)
            layout = lay_out(picture, mesh)
            grid = _tokens(path, work)
            rows, columns = grid.shape[:2]
            seeds = seed_labels(layout, person(path))
            seeds[studio_wall(picture) & ("london" in path.parts)] = OTHER
            seeds = cv2.resize(seeds, (columns * SPLIT, rows * SPLIT), interpolation=cv2.INTER_NEAREST_EXACT)
            seeds = seeds.reshape(rows, SPLIT, columns, SPLIT).swapaxes(1, 2)
            near = cv2.resize(layout.beyond_mm, (columns, rows)) < 55
            near[::3, ::3] = True
            repeats = RARE_WEIGHT if person(path) in GLASSES | BEARD | MOUSTACHE | FRINGE else 1
            tokens += [grid[near]] * repeats
            cells += [seeds[near]] * repeats
    all_tokens, all_cells = np.concatenate(tokens), np.concatenate(cells)

    def batch_at(step: int) -> tuple[Array, Array]:
        picked = step_rng(PLAN.seed, step).integers(len(all_tokens), size=TOKENS_A_STEP)
        return all_tokens[picked, :, None, None].astype(np.float32), all_cells[picked].astype(np.int64)

    torch.manual_seed(PLAN.seed)
    head = nn.Sequential(
        nn.Conv2d(384, 128, 1), nn.GELU(), nn.Conv2d(128, 3 * SPLIT**2, 1), nn.PixelShuffle(SPLIT)
    )
    fit(head, batch_at, nn.CrossEntropyLoss(ignore_index=UNKNOWN, label_smoothing=0.02), PLAN)
    return head


def teacher_scores(path: Path, head: nn.Module, work: Path) -> Array:
    """The logits of each class, at the size of the picture."""
    tokens = torch.tensor(_tokens(path, work)).float().permute(2, 0, 1)
    with torch.no_grad():
        logits = head(tokens[None])[0].permute(1, 2, 0).numpy()
    size = tokens.shape[2] * PATCH_PX, tokens.shape[1] * PATCH_PX
    return cv2.GaussianBlur(cv2.resize(logits, size), (0, 0), PATCH_PX / 6)
