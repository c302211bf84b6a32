"""An aligned face without its photo, as bytes, so that a study finds each face only once."""

import io
from dataclasses import fields
from typing import Any

import numpy as np

from cutis.face.aligned import AlignedFace
from cutis.formats import check_version
from cutis.photo.photo import Photo

FORMAT = 1
NOT_STORED = ("photo", "rgb", "drawn")  # They come from the photo and the options.


def alignment_bytes(face: AlignedFace) -> bytes:
    values = {each.name: getattr(face, each.name) for each in fields(AlignedFace)}
    kept = {name: value for name, value in values.items() if name not in NOT_STORED and value is not None}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, format=FORMAT, **kept)
    return buffer.getvalue()


def restore_face(photo: Photo, alignment: bytes) -> AlignedFace:
    with np.load(io.BytesIO(alignment), allow_pickle=False) as stored:
        values: dict[str, Any] = {"mesh": None}
        values |= {name: value if value.ndim else value.item() for name, value in stored.items()}
    check_version(values.pop("format"), FORMAT, "the stored alignment of a photo")
    rgb = photo.sample(values["to_photo"], values["skin"].shape[::-1])
    return AlignedFace(photo, rgb=rgb, **values)
