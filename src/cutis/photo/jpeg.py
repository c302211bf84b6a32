"""Decodes a JPEG, and notices when its picture data is damaged.

JPEG has no checksum. After lost or altered bytes a decoder carries on, but everything that follows is
shifted sideways and in colour. Pillow returns that picture without a word.
"""

import re

import cv2
import numpy as np
import simplejpeg

from cutis.arrays import Array

# libjpeg's warnings that prove damage. The others are about quirks that sound files have too.
DAMAGE = re.compile(
    r"premature end|bad (Huffman|arithmetic) code|instead of RST|Inconsistent progression", re.I
)
LEFTOVER = re.compile(r"(\d+) extraneous bytes before marker 0x(d[0-79a]|c4)")
# In a progressive file these markers follow picture data. In others they follow a header.
BETWEEN_SCANS = ("da", "c4")
MAX_STRAY_BYTES = 8  # Some cameras leave a few after the picture data.

COLUMN_PX = 8
MIN_COLOUR_STEP = 3.0  # Of 255
# The share and the number of columns that must show the step. None of 2,400 sound photos meets both pairs.
MIN_STEP_ON_EACH_SIDE = (0.5, 4)
MIN_STEP_IN_ALL = (0.65, 40)


def decode_strictly(data: bytes, progressive: bool) -> Array | None:
    """The RGB pixels, or None for a file with a harmless quirk. Raises ValueError for a damaged one."""
    try:
        return simplejpeg.decode_jpeg(data, strict=True)
    except ValueError as warning:
        leftover = LEFTOVER.search(str(warning))
        if leftover and leftover[2] in BETWEEN_SCANS and not progressive:
            return None
        if DAMAGE.search(str(warning)) or (leftover and not _is_padding(data, int(leftover[1]), leftover[2])):
            raise
        return None


def _is_padding(data: bytes, count: int, marker: str) -> bool:
    """Whether `count` unused bytes before `marker` are a camera's padding. Picture data varies far more."""
    ends = (
        found.start() for found in re.finditer(bytes.fromhex("ff" + marker), data) if found.start() >= count
    )
    return count <= MAX_STRAY_BYTES or any(
        len(set(data[end - count : end])) <= min(count / 4, 4) for end in ends
    )


def check_seams(rgb: Array, block_px: int) -> None:
    """Raises ValueError for damage that the decoder did not notice. `rgb` is as stored, not yet upright."""
    if min(rgb.shape[:2]) < 8 * block_px:
        return
    rows = np.arange(block_px, len(rgb) - block_px, block_px)
    size = rgb.shape[1] // COLUMN_PX, len(rows)
    # Decoders blend the colours of the two pixel rows that touch, so the next ones out are compared.
    above, below = (cv2.resize(rgb[rows + offset], size, interpolation=cv2.INTER_AREA) for offset in (-2, 1))
    if _has_colour_step(below.astype(np.float32) - above):
        raise ValueError("the colour of the picture changes between two rows of blocks")


def _has_colour_step(steps: Array) -> bool:
    """Damage adds one colour to all later blocks. So the same step runs across the whole picture, along the
    top of the damaged row to the right of the damage and along its bottom to the left. No scene has that."""
    added = np.median(steps[:-1] + steps[1:], axis=1)
    for row in np.flatnonzero(np.abs(added).max(axis=1) >= MIN_COLOUR_STEP):
        # Each column's step as a share of the added colour
        top, bottom = steps[row : row + 2] @ added[row] / (added[row] @ added[row])
        whole = np.abs(top + bottom - 1) < 0.7
        left, right = np.cumsum(whole & (bottom - top > 0.4)), np.cumsum((whole & (top - bottom > 0.4))[::-1])
        at = int(np.argmax(left[:-1] + right[-2::-1]))
        checks = [
            (left[at], at + 1, MIN_STEP_ON_EACH_SIDE),
            (right[-2 - at], len(left) - at - 1, MIN_STEP_ON_EACH_SIDE),
            (left[at] + right[-2 - at], len(left), MIN_STEP_IN_ALL),
        ]
        if all(count >= max(share * width, least) for count, width, (share, least) in checks):
            return True
    return False
