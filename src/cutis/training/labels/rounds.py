"""Records what a model proposed, so that an unchecked proposal is not mistaken for a person's labels.

A round is a folder of photo copies, each with a LabelMe file, and in `proposals/` a record of each.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from scipy.spatial import KDTree

from cutis.annotations.shapes import Shape
from cutis.arrays import Array
from cutis.features.kinds import Feature
from cutis.formats import read_versioned

VERSION = 1
RECORDS_FOLDER = "proposals"
CVAT_FOLDER = "for-cvat"
# An export may turn a circle into a mask, which moves its bounds by up to a pixel.
UNMOVED_PX = 1.0


class Proposal(BaseModel):
    version: int = VERSION
    photo: str  # The name and digest are those of the original photo, not of its copy.
    digest: str
    detector: str
    marks: dict[Feature, list[tuple[float, float, float, float, float, float]]]  # See `outline`.


def is_round(folder: Path) -> bool:
    return (folder / RECORDS_FOLDER).is_dir()


def record_path(copy: Path) -> Path:
    return copy.parent / RECORDS_FOLDER / f"{copy.stem}.json"


def read_proposal(copy: Path) -> Proposal | None:
    """None if the photo is not part of a round."""
    if not (path := record_path(copy)).is_file():
        return None
    return read_versioned(path, Proposal, VERSION, "a proposal's record", "restore it from a copy", "version")


def outline(shapes: Sequence[Shape]) -> Array:
    """Each shape's bounds and centre, which are enough to tell whether someone has changed it."""
    rows = [
        [*s.bounds.ravel(), *(s.points if s.kind in ("line", "polygon") else s.bounds).mean(0)]
        for s in shapes
    ]
    return np.reshape(rows, (-1, 6))


def count_kept(proposed: Sequence[Sequence[float]], shapes: Sequence[Shape]) -> int:
    """How many of the proposed marks are among `shapes`, unchanged."""
    if not (proposed and shapes):
        return 0
    distances, _ = KDTree(outline(shapes)).query(proposed, p=np.inf)
    return min(int((distances <= UNMOVED_PX).sum()), len(shapes))
