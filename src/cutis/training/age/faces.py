"""The open faces that the network learns from. Each is found and aligned once, and kept in a folder."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutis.arrays import Array, Mask, Points
from cutis.errors import PhotoError
from cutis.face.aligned import MAP_MM, align_face
from cutis.face.shape import fit_mean_face
from cutis.face.window import compose
from cutis.files import replacing
from cutis.photo.encode import to_uint8
from cutis.photo.load import load_photo

FOLDERS = (
    "generated/portraits",
    "london/neutral_front",
    "generated/sfhq",
    "london/smiling_front",
    "london/neutral_left_3quarter",
    "london/neutral_right_3quarter",
)
HELD_OUT_EVERY = 3  # Of London's people, for the benchmark
HEAD_PX, HEAD_MM = 224, 260.0  # The teacher's picture
HEAD_CENTRE_MM = (0.0, 18.0, 20.0)  # On the mean face


@dataclass(frozen=True)
class Face:
    name: str  # Its path in the `train` folder
    head: Array  # The whole head, upright, in 8 bits
    rgb: Array  # The map of the skin, in 8 bits
    skin: Mask
    mesh: Points
    mm_per_px: float  # Of the photo

    @property
    def person(self) -> str:
        """London's views of one person share a file name."""
        return f"london/neutral_front/{Path(self.name).name}" if self.name.startswith("london") else self.name


def is_held_out(person: str) -> bool:
    return person.startswith("london") and zlib.crc32(person.encode()) % HELD_OUT_EVERY == 0


def read_faces(train: Path, cache: Path) -> list[Face]:
    """The faces that have landmarks."""
    faces = []
    for path in (path for folder in FOLDERS for path in sorted((train / folder).glob("*.jpg"))):
        name = path.relative_to(train).as_posix()
        file = (cache / name).with_suffix(".npz")
        if not file.exists():
            with replacing(file) as scratch:
                np.savez(scratch, allow_pickle=False, **_aligned(path))
        with np.load(file) as saved:
            if saved.files:
                head, rgb, skin, mesh = (saved[key] for key in ("head", "rgb", "skin", "mesh"))
                faces.append(Face(name, head, rgb, skin, mesh, float(saved["mm_per_px"])))
    return faces


def _aligned(path: Path) -> dict[str, Array]:
    try:
        face = align_face(load_photo(path))
    except PhotoError:
        return {}
    if face.mesh is None:
        return {}
    step = HEAD_MM / HEAD_PX / MAP_MM
    centre = fit_mean_face(face.mesh).place(np.array(HEAD_CENTRE_MM))[:2]
    to_map = np.column_stack([np.eye(2) * step, centre - step * (HEAD_PX - 1) / 2])
    return {
        "head": to_uint8(face.photo.sample(compose(face.to_photo, to_map), (HEAD_PX, HEAD_PX))),
        "rgb": to_uint8(face.rgb),
        "skin": face.skin > 0.5,
        "mesh": face.mesh,
        "mm_per_px": np.array(face.mm_per_px),
    }
