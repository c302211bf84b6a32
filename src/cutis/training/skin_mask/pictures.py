"""The training pictures, and what a pretrained DINOv2 sees in them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch

from cutis.arrays import Array, Mask, Points
from cutis.errors import PhotoError
from cutis.face.search import find_mesh
from cutis.files import replacing
from cutis.photo.load import load_photo

TEACHER = "vit_small_patch14_reg4_dinov2.lvd142m"
TEACHER_BLOCKS = 9  # Of 12. Parts of a face are already told apart there.
PATCH_PX = 14
LONG_EDGE_PX = 28 * PATCH_PX
IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def face_paths(train: Path) -> list[Path]:
    """Every second photo of the cheek series is kept out, for testing."""
    cheeks = sorted(train.glob("cheek/*.jpg"))[::2]
    return sorted([*train.glob("london/*/*.jpg"), *train.glob("generated/*/*.jpg"), *cheeks])


def is_side_view(path: Path) -> bool:
    return "profile" in path.parent.name or path.parent.name == "cheek"


def picture_name(path: Path) -> str:
    return f"{path.parent.name}-{path.stem}"


def read_picture(path: Path) -> Array:
    """8-bit RGB in whole patches. London's wide margins are cut off."""
    pixels = load_photo(path).pixels
    height, width = pixels.shape[:2]
    if "london" in path.parts:
        pixels = pixels[height // 12 : -height // 30, width // 12 : -width // 12]
        height, width = pixels.shape[:2]
    patches = np.rint(np.array([width, height]) * LONG_EDGE_PX / max(width, height) / PATCH_PX).astype(int)
    method = cv2.INTER_AREA if max(width, height) > LONG_EDGE_PX else cv2.INTER_CUBIC
    return cv2.resize(pixels, (patches * PATCH_PX).tolist(), interpolation=method)


def person(path: Path) -> str:
    return f"{'london' if 'london' in path.parts else path.parent.name}/{int(path.stem.lstrip('c'))}"


def stored_mesh(path: Path, work: Path) -> Points | None:
    """The picture's landmarks, found once and kept in `work`. Side views have none."""
    stored = work / "meshes" / f"{picture_name(path)}.npy"
    if not stored.exists():
        try:
            mesh = None if is_side_view(path) else find_mesh(load_photo(read_picture(path)))
        except PhotoError:
            mesh = None
        stored.parent.mkdir(parents=True, exist_ok=True)
        np.save(stored, mesh.points if mesh else [])
    points = np.load(stored)
    return points if len(points) else None


def studio_wall(rgb: Array) -> Mask:
    """The light grey wall behind London's sitters."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    _, pieces = cv2.connectedComponents(((hsv[..., 1] < 16) & (hsv[..., 2] > 170)).astype(np.uint8))
    return np.isin(pieces, pieces[[0, 0], [0, -1]]) & (pieces > 0)


def store_tokens(paths: Sequence[Path], folder: Path) -> None:
    """Writes each picture's (rows, columns, 384) DINOv2 tokens, unless they are there."""
    model: Any = timm.create_model(TEACHER, pretrained=True, img_size=LONG_EDGE_PX, dynamic_img_size=True)
    model = model.eval().bfloat16()
    for path in paths:
        target = folder / f"{picture_name(path)}.npy"
        if target.exists():
            continue
        image = torch.tensor((read_picture(path) / 255 - IMAGENET_MEAN) / IMAGENET_SD).permute(2, 0, 1)
        with torch.no_grad():
            (tokens,) = model.forward_intermediates(
                image[None].bfloat16(), [TEACHER_BLOCKS - 1], stop_early=True, intermediates_only=True
            )
        with replacing(target) as scratch:
            np.save(
                scratch, torch.nn.functional.layer_norm(tokens[0].permute(1, 2, 0), (384,)).half().numpy()
            )
