"""The named regions, drawn once on the mean face, and the cells that skin is tallied in."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Points
from cutis.face.surface import facets

# Outlines in mean-face millimetres (see `shape.mean_face`), for the person's left half.
# A later one covers an earlier one.
_OUTLINES = {
    "forehead": [(0, -127), (127, -127), (127, -5), (60, -5), (50, -17), (0, -17)],
    "cheek": [(10, 8), (60, 8), (60, -5), (127, -5), (127, 150), (20, 150), (10, 40)],
    "chin": [(0, 70), (27, 70), (31, 92), (45, 150), (0, 150)],
    "crows_feet": [(47, -8), (56, -12), (64, -12), (65, 17), (48, 17), (45, 4)],
    "under_eye": [(13, 1), (46, 1), (49, 14), (42, 20), (30, 21), (19, 16), (13, 9)],
    "nasolabial": [(15, 33), (23, 30), (33, 44), (39, 60), (39, 76), (27, 76), (23, 60)],
    "upper_lip": [(0, 44), (17, 44), (23, 55), (27, 70), (0, 70)],
    "nose": [(0, -5), (9, -5), (11, 10), (16, 25), (20, 36), (19, 44), (8, 48), (0, 49)],
    "glabella": [(0, -30), (13, -30), (12, -15), (9, -5), (0, -5)],
}

# Stored cell keys hold a region's position in this list, so a new region goes at the end.
# Label 0 marks skin in no smaller region, such as the eyelids. The `face` region includes every label.
REGIONS = (
    "face", "forehead", "glabella", "nose", "upper_lip", "chin", "left_cheek", "right_cheek",
    "left_under_eye", "right_under_eye", "left_crows_feet", "right_crows_feet",
    "left_nasolabial", "right_nasolabial",
)  # fmt: skip
REGION_SLOTS = 256  # The room that a cell key has for labels. Changing it changes the meaning of stored keys.

CELL_MM = 4.0
_REACH_MM = 160  # Of the drawing, each way from between the pupils.
_DRAWN_PER_MM = 2
_CELLS_ACROSS = 1024
# Above its cell and its region, a key has one bit for each of the user's own regions that it lies in.
FIRST_DRAWN_BIT = 28
MOST_DRAWN = 32


@cache
def _drawing() -> Array:
    labels = np.zeros((2 * _REACH_MM * _DRAWN_PER_MM + 1,) * 2, np.uint8)
    for name, outline in _OUTLINES.items():
        for side, sign in (("left", 1), ("right", -1)):
            label = REGIONS.index(name if name in REGIONS else f"{side}_{name}")
            corners = (np.multiply(outline, (sign, 1)) + _REACH_MM) * _DRAWN_PER_MM
            cv2.fillPoly(labels, [corners.astype(np.int32)], (label,))
    return labels


def region_labels(face_mm: Array) -> Array:
    """The index into REGIONS of each point in `face_mm`, an image of mean-face coordinates."""
    where = (face_mm.astype(np.float32) + _REACH_MM) * _DRAWN_PER_MM
    return cv2.remap(_drawing(), where, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]


def cell_keys(face_mm: Array, labels: Array) -> Array:
    """One number for each point's cell and region, so that no key spans two regions."""
    cell = np.floor(face_mm / CELL_MM).astype(np.int32) + _CELLS_ACROSS // 2
    cell = cell.clip(0, _CELLS_ACROSS - 1)
    return (cell[..., 1] * _CELLS_ACROSS + cell[..., 0]) * REGION_SLOTS + labels


def region_of(keys: Array) -> Array:
    return keys % REGION_SLOTS


def in_drawn(keys: Array, index: int) -> Mask:
    """True for the cells in the user's region number `index`."""
    return (keys.astype(np.int64) >> (FIRST_DRAWN_BIT + index)) % 2 == 1


def drawn_at(key: Array, names: Sequence[str]) -> tuple[str, ...]:
    """Those of the user's regions, `names`, that hold one cell."""
    return tuple(name for index, name in enumerate(names) if in_drawn(key, index))


def cell_indices(keys: Array) -> tuple[Array, Array]:
    """The column and the row."""
    row, column = np.divmod(keys % 2**FIRST_DRAWN_BIT // REGION_SLOTS, _CELLS_ACROSS)
    return column, row


def cell_centres_mm(keys: Array) -> tuple[Array, Array]:
    """x and y on the mean face."""
    column, row = cell_indices(keys)
    return (column + 0.5 - _CELLS_ACROSS // 2) * CELL_MM, (row + 0.5 - _CELLS_ACROSS // 2) * CELL_MM


def facing(points: Points) -> dict[str, float]:
    """For each named region, the share of its area that shows from the camera: 1 square on, 0 edge on."""
    centres, area, seen = facets(points)
    labels = region_labels(centres[None])[0]
    shares = np.bincount(labels, seen.clip(0), len(REGIONS)) / np.bincount(labels, area, len(REGIONS))
    return dict(zip(REGIONS[1:], shares[1:].tolist(), strict=True))


def is_left(keys: Array) -> Array:
    """True for the cells on the person's left half."""
    return keys // REGION_SLOTS % _CELLS_ACROSS >= _CELLS_ACROSS // 2
