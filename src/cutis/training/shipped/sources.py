"""The real skin that the recipe draws on: the photos of the `train` folder, and nothing else."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.errors import PhotoError
from cutis.face.aligned import align_face
from cutis.face.view import SkinView
from cutis.files import replacing
from cutis.photo.encode import to_uint8
from cutis.photo.load import load_photo

CREDITS = (
    "Face Research Lab London Set, DeBruine & Jones (2017), CC BY 4.0, doi:10.6084/m9.figshare.5047666.v5",
    "SFHQ and SFHQ-T2I generated faces, SelfishGene, MIT",
    "Generated portraits, faker-js/assets-person-portrait, CC0",
    "Skin close-ups, HIAlab/Acne_Multimodal_Nof1, MIT, arXiv:2302.07547",
    "One face at four distances, Lisa DeBruine, webmorphR.stim, CC0",
)
SCALES = (0.1, 0.3, 0.4)  # In mm per pixel. Only the close-ups have detail for the first.
COARSEST_MM_PER_PX = 0.8  # Coarser faces show only their deepest folds.
SMALLEST_PHOTO_PX = 300  # The face in a smaller picture is seldom fine enough.
LEAST_REDNESS = 0.03  # Red less blue, on skin. Below it the picture is grey, or lit in colour.
# The close-ups' scale is not published. These put each person's pores about 1.4 mm apart.
CLOSEUP_MM_PER_PX = {"a": 0.05, "b": 0.065}


@dataclass(frozen=True)
class Source:
    """A photo's skin in 8 bits, with what is known of the real features on it."""

    name: str  # Its path in the `train` folder.
    stored: SkinView  # Its colours run to 255, so that a thousand faces fit in memory.
    # By output of the network, as (height, width, 2) uint8: the target, and how far it is in doubt.
    labels: dict[str, Array] = field(default_factory=dict)
    # The x and y of labelled marks, which are too sparse to be met often enough by chance.
    focus: Array = field(default_factory=lambda: np.empty((0, 2)))

    def view(self) -> SkinView:
        return replace(self.stored, rgb=np.multiply(self.stored.rgb, 1 / 255, dtype=np.float32))

    @property
    def is_closeup(self) -> bool:
        return self.name.startswith("closeups/")

    @property
    def is_generated(self) -> bool:
        return self.name.startswith("generated/")


Sources = Callable[[float], list[Source]]  # Gives the photos at one of `SCALES`.


def select_faces(sources: Sequence[Source], coarsest_mm_per_px: float) -> list[Source]:
    return [
        each for each in sources if not each.is_closeup and each.stored.photo_mm_per_px <= coarsest_mm_per_px
    ]


def select_closeups(sources: Sequence[Source]) -> list[Source]:
    return [each for each in sources if each.is_closeup]


def pack_label(target: Map, doubt: Mask) -> Array:
    return to_uint8(np.dstack([target, doubt]).astype(np.float32))


def read_sources(train: Path, cache: Path, mm_per_px: float) -> list[Source]:
    """The close-ups and the faces that are sharp enough and in natural colour, at one of `SCALES`.

    Finding the faces is slow, so each photo's views are kept in the folder `cache`.
    """
    sources = []
    for path in sorted(train.rglob("*.jpg")):
        name = path.relative_to(train).as_posix()
        file = (cache / name).with_suffix(".npz")
        if not file.exists():
            arrays: dict[str, Any] = {
                f"{view.mm_per_px}-{key}": value
                for view in _views(path)
                for key, value in vars(view).items()
                if value is not None
            }
            with replacing(file) as scratch:
                np.savez(scratch, **arrays)
        with np.load(file) as saved:
            fields = {key.split("-")[1]: saved[key] for key in saved if key.startswith(f"{mm_per_px}-")}
        if fields:
            sources.append(
                Source(
                    name,
                    SkinView(**{key: value if value.ndim else value.item() for key, value in fields.items()}),
                )
            )
    return sources


def _views(path: Path) -> Iterator[SkinView]:
    is_closeup = path.parent.name == "closeups"
    photo = load_photo(path)
    if min(photo.size) < SMALLEST_PHOTO_PX:
        return
    try:
        face = align_face(
            photo, closeup=is_closeup, mm_per_px=CLOSEUP_MM_PER_PX[path.name[0]] if is_closeup else None
        )
    except PhotoError:
        return
    if face.mm_per_px > COARSEST_MM_PER_PX:
        return
    for scale in SCALES if is_closeup else SCALES[1:]:
        view = face.view(scale)
        red, _, blue, _ = cv2.mean(view.rgb, view.skin.view(np.uint8))
        if red - blue >= LEAST_REDNESS:
            yield replace(view, rgb=to_uint8(view.rgb))
