"""Whole labels: a small head on DINOv2's tokens spreads the seeds, and colour sharpens its edges."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from cutis.arrays import Array, Map, Mask, Points
from cutis.errors import PhotoError
from cutis.face.search import find_mesh
from cutis.face.skin import OTHER, PARTS, SKIN
from cutis.photo.colour import to_lab
from cutis.photo.load import load_photo
from cutis.training.loop import fit, step_rng
from cutis.training.plan import Plan
from cutis.training.skin_mask.pictures import PATCH_PX, picture_name, read_picture, studio_wall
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
COLOUR_BINS = 20


def person(path: Path) -> str:
    return f"{'london' if 'london' in path.parts else path.parent.name}/{int(path.stem)}"


def stored_mesh(path: Path, work: Path) -> Points | None:
    stored = work / "meshes" / f"{picture_name(path)}.npy"
    if not stored.exists():
        try:
            mesh = None if "profile" in path.parent.name else find_mesh(load_photo(read_picture(path)))
        except PhotoError:
            mesh = None
        stored.parent.mkdir(exist_ok=True)
        np.save(stored, mesh.points if mesh else [])
    points = np.load(stored)
    return points if len(points) else None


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


def _colour_evidence(picture: Array, skin: Mask, other: Mask) -> Map:
    """The log odds of skin for each pixel's colour, from this picture's own skin and surroundings."""
    lab = to_lab(picture / np.float32(255))
    bins = (
        ((lab - (0, -15, -15)) * (COLOUR_BINS / np.array([100, 60, 70]))).astype(int).clip(0, COLOUR_BINS - 1)
    )
    index = np.ravel_multi_index(tuple(np.moveaxis(bins, -1, 0)), (COLOUR_BINS,) * 3)

    def density(where: Mask) -> Array:
        return np.bincount(index[where], minlength=COLOUR_BINS**3) / max(where.sum(), 1) + 1e-4

    odds = np.log(density(skin) / density(other))[index].astype(np.float32)
    return cv2.GaussianBlur(odds.clip(-3.5, 2.5), (0, 0), 1.0)


def whole_labels(path: Path, head: nn.Module, work: Path) -> Array:
    picture = read_picture(path)
    with torch.no_grad():
        logits = head(torch.tensor(_tokens(path, work)).float().permute(2, 0, 1)[None])[0].permute(1, 2, 0)
    scores = cv2.GaussianBlur(cv2.resize(logits.numpy(), picture.shape[1::-1]), (0, 0), PATCH_PX / 6)
    other, skin, parts = (scores[..., index] for index in (OTHER, SKIN, PARTS))
    guess = scores.argmax(axis=-1)
    around = cv2.dilate((guess == SKIN).astype(np.uint8), np.ones((3 * PATCH_PX,) * 2, np.uint8)) > 0
    colour = _colour_evidence(picture, guess == SKIN, around & (guess != SKIN))
    labels = np.where(np.maximum(skin, parts) - other + colour * (skin > parts) > 0, SKIN, OTHER).astype(
        np.uint8
    )
    labels[(labels == SKIN) & (parts > skin + colour / 2)] = PARTS
    if (mesh := stored_mesh(path, work)) is not None:
        layout = lay_out(picture, mesh)
        labels[layout.parts & (labels == SKIN)] = PARTS
        labels[layout.beyond_mm > layout.reach_mm] = OTHER
    labels[studio_wall(picture) & ("london" in path.parts)] = OTHER
    return cv2.medianBlur(labels, 3)
