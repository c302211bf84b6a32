"""The normal faces of `$CUTIS_DATA/train`: their split by person, their crops, and random views of them."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Affine, Array, Points, Rgb
from cutis.cleft.frame import SIDE_MM, cut, place_by_mesh
from cutis.errors import PhotoError
from cutis.face.search import find_mesh
from cutis.face.window import Window, compose, transform
from cutis.files import replacing
from cutis.photo.encode import to_uint8
from cutis.photo.load import load_photo

FOLDERS = ("london/neutral_front", "london/smiling_front", "generated/sfhq", "generated/portraits")
# One person in this many is left out of training. Real people are few, so more of them are.
LONDON_HELD_OUT, GENERATED_HELD_OUT = 3, 6


def is_real(path: Path) -> bool:
    return path.parents[1].name == "london"


def person(path: Path) -> str:
    return f"{'london' if is_real(path) else path.parent.name}/{path.stem}"


def is_held_out(path: Path) -> bool:
    return zlib.crc32(person(path).encode()) % (LONDON_HELD_OUT if is_real(path) else GENERATED_HELD_OUT) == 0


@dataclass(frozen=True)
class Face:
    path: Path
    mesh: Points


def find_faces(root: Path, folders: tuple[str, ...], store: Path) -> list[Face]:
    """Every picture of `folders` in which a face is found. The meshes are kept in the file `store`."""
    if not store.exists():
        meshes = {}
        for path in (path for folder in folders for path in sorted((root / folder).glob("*.jpg"))):
            try:
                mesh = find_mesh(load_photo(path))
            except PhotoError:
                continue
            if mesh is not None:
                meshes[path.relative_to(root).as_posix()] = mesh.points
        with replacing(store) as scratch:
            np.savez(scratch, names=list(meshes), meshes=np.array(list(meshes.values())))
    with np.load(store) as stored:
        return [Face(root / name, mesh) for name, mesh in zip(stored["names"], stored["meshes"], strict=True)]


CROP_PIXELS = 240
CROP_MM = 2 * SIDE_MM
CROP = Window(0, 0, CROP_MM)  # In millimetres from the centre of the nose-and-mouth window.
CHEEK_PX = np.s_[100:130, 70:170]


@dataclass(frozen=True)
class Crop:
    pixels: Array  # uint8
    landmarks_mm: Points
    is_real: bool

    def view(self, window: Window, pixels: int) -> Rgb:
        """The picture of a window that is given in millimetres."""
        fine = max(round(window.side / pixels / (CROP_MM / CROP_PIXELS)), 1)
        view = cv2.warpAffine(
            self.pixels,
            compose(to_pixels(CROP, CROP_PIXELS), window.to_photo(fine * pixels)),
            (fine * pixels, fine * pixels),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        view = cv2.resize(view, (pixels, pixels), interpolation=cv2.INTER_AREA)
        return np.multiply(view, 1 / 255, dtype=np.float32)


def to_pixels(window: Window, pixels: int) -> Affine:
    return cv2.invertAffineTransform(window.to_photo(pixels))


def crop_face(face: Face) -> Crop:
    placement = place_by_mesh(face.mesh)
    window = placement.window.grown(CROP_MM / SIDE_MM)
    picture = cut(load_photo(face.path), window, CROP_PIXELS, placement.mm_per_px)
    landmarks = transform(cv2.invertAffineTransform(window.axes()), face.mesh[:, :2]) * placement.mm_per_px
    return Crop(to_uint8(picture), landmarks, is_real(face.path))


def training_crops(faces: Sequence[Face]) -> list[Crop]:
    """Crops of the people who are not held out. Real faces and dark skin are rare, so they are repeated."""
    crops = [crop_face(face) for face in faces if not is_held_out(face.path)]
    levels = np.array([np.median(crop.pixels[CHEEK_PX]) for crop in crops])
    dark = levels < np.quantile(levels, 0.2)
    return [
        crop for crop, is_dark in zip(crops, dark, strict=True) for _ in range(1 + is_dark + crop.is_real)
    ]


def draw_window(rng: Generator, looseness: float = 1.0) -> Window:
    """The nose-and-mouth window, misplaced as a locator might, and mirrored half of the time."""
    x, y = rng.normal(0, 2 * looseness, 2)
    side = SIDE_MM * math.exp(rng.normal(0, 0.07 * looseness))
    return Window(x, y, side, rng.normal(0, 0.05 * looseness), bool(rng.random() < 0.5))


def relight(rng: Generator, pictures: Array, strength: float = 1.0) -> Array:
    """One random exposure, white balance, contrast and saturation, for pictures stacked one above another."""
    gains = np.exp(strength * (rng.normal(-0.05, 0.16) + rng.normal(0, 0.05, 3)))
    saturation = math.exp(strength * rng.normal(0, 0.18))
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * gains[:, None]
    lit = cv2.transform(pictures, mix).clip(1e-4, 1)
    return lit ** np.float32(math.exp(strength * rng.normal(0, 0.13)))
