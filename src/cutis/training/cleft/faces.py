"""The normal faces of `$CUTIS_DATA/train`, split by person, with their meshes."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutis.arrays import Points
from cutis.errors import PhotoError
from cutis.face.search import find_mesh
from cutis.files import replacing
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
