"""How hard each of two photos was compressed, and the compression that makes them alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cutis.face.aligned import AlignedFace
from cutis.face.quality import JPEG_BLOCK_PX
from cutis.face.window import transform
from cutis.photo.metadata import quality_of_table
from cutis.photo.photo import Photo
from cutis.visits.degrade import Degradation, Jpeg

SAME_QUALITY = 3  # On libjpeg's scale
BLOCKS_SHOW = 1.5  # A photo's compression no longer shows once it is reduced by more than this.

BOX_BLOCKS = 40
FREQUENCIES = [1, 2, 3, 8, 9, 10, 16, 17, 24]  # The lowest of a block's 64, which are seldom rounded to zero.
STEPS = np.arange(3, 80, dtype=np.float32)  # Rounding to 8 bits hides smaller ones.
LEAST_ON_STEP, FEWEST_BLOCKS = 0.3, 100  # By chance, the mean cosine of so many has an SD of 0.07.


@dataclass(frozen=True)
class Compression:
    jpeg: Jpeg | None  # What both photos are brought to.
    own: Sequence[Jpeg | None]  # What each has had.

    def added_to(self, plans: Sequence[Degradation]) -> tuple[Degradation, Degradation]:
        """A photo is compressed again if it had less, or if another step would wipe out what it had."""
        then, now = (
            replace(plan, jpeg=self.jpeg) if plan or self._lacks(own) else plan
            for plan, own in zip(plans, self.own, strict=True)
        )
        return then, now

    def _lacks(self, own: Jpeg | None) -> bool:
        if own is None or self.jpeg is None:
            return own is None
        return own[0] > self.jpeg[0] + SAME_QUALITY or own[1] != self.jpeg[1]


def harder(own: Sequence[Jpeg | None], reductions: Sequence[float]) -> Compression:
    showing = [each for each, step in zip(own, reductions, strict=True) if each and step < BLOCKS_SHOW]
    if not showing:
        return Compression(None, own)
    qualities, subsampled = zip(*showing, strict=True)
    return Compression((min(qualities), any(subsampled)), own)


def stated_compression(photo: Photo) -> Jpeg | None:
    return (photo.jpeg_quality, photo.jpeg_subsampled) if photo.jpeg_quality else None


def shown_compression(face: AlignedFace) -> Jpeg | None:
    """JPEG rounds each block's cosine transform to multiples of a step, which outlast a second saving."""
    centre = transform(face.to_photo, np.array(face.skin.shape[::-1]) / 2)
    left, top = (centre // JPEG_BLOCK_PX - BOX_BLOCKS // 2).clip(0).astype(int) * JPEG_BLOCK_PX
    pixels = face.photo.pixels[top:, left:][: BOX_BLOCKS * JPEG_BLOCK_PX, : BOX_BLOCKS * JPEG_BLOCK_PX]
    rows, columns = np.floor_divide(pixels.shape[:2], JPEG_BLOCK_PX)
    if rows * columns < FEWEST_BLOCKS:
        return None
    grey = cv2.cvtColor(pixels * np.float32(255 / np.iinfo(pixels.dtype).max), cv2.COLOR_RGB2GRAY)
    blocks = grey[: rows * JPEG_BLOCK_PX, : columns * JPEG_BLOCK_PX].reshape(rows, JPEG_BLOCK_PX, columns, -1)
    basis = cv2.dct(np.eye(JPEG_BLOCK_PX, dtype=np.float32), flags=cv2.DCT_ROWS)
    transformed = (basis.T @ blocks.swapaxes(1, 2) @ basis).reshape(rows * columns, -1)

    multiples = np.abs(transformed.T[FREQUENCIES, None]) / STEPS[:, None]
    counts = (kept := multiples > 0.5).sum(axis=-1)
    on_step = (np.cos(np.float32(2 * np.pi) * multiples) * kept).sum(axis=-1) / counts.clip(FEWEST_BLOCKS)
    found = on_step.max(axis=1) > LEAST_ON_STEP
    if found.mean() < 0.5:
        return None
    table = np.full(JPEG_BLOCK_PX**2, np.nan)
    table[FREQUENCIES] = np.where(found, STEPS[on_step.argmax(axis=1)], np.nan)
    return quality_of_table(table), True
