"""Block matching: small squares of skin are sought near where a first guess puts them.

One square's best match may be chance. Neighbours that agree on a shift are not, so the number of squares that
are confirmed in this way says whether two pictures show the same skin.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Map, Mask, Points
from cutis.face.picture import Picture
from cutis.visits.warp import Warp

BLOCK_PX = 24
SMALL_BLOCK_PX, FEW_BLOCKS = 16, 30  # Where the pictures share less skin than this, smaller blocks are used.
REACH_PX = 9
LEAST_SKIN = 0.6  # Of a block, in both pictures
# A peak must stand this far above all that is not its own flank. The ridge along a crease never does.
RIVAL_SHARE, FLANK_PX = 0.85, 2
NEIGHBOUR_BLOCKS = 2.3
AGREEMENT_PX, STRAIN = 1.0, 0.06  # Neighbours' shifts may differ by this, plus this share of their distance.
LEAST_AGREEING = 2
MOST_MISFIT = 3.5
# Different people's faces reached 14 of 114 blocks by their creases alone, and close-ups 11 of 119.
CHANCE_BLOCKS, CHANCE_SHARE = 7, 0.1
MOST_ROUNDS, LEAST_GROWTH = 8, 1.1


@dataclass(frozen=True)
class Matches:
    fixed: Points
    moving: Points
    tried: int  # How many blocks showed skin in both pictures

    def __len__(self) -> int:
        return len(self.fixed)

    @property
    def proven(self) -> bool:
        """Whether more blocks are confirmed than chance would give."""
        return len(self) >= CHANCE_BLOCKS + CHANCE_SHARE * self.tried


def match_blocks(fixed: Picture, moving: Picture, guess: Warp | None = None) -> Matches:
    """The confirmed blocks. Without a guess, the pictures are nearly aligned already.

    Each round's matches give the next round's guess, so a match spreads from wherever it first takes hold.
    """
    detail, aligned = fixed.detail(), guess is None
    x, y = (np.arange(length, dtype=float) for length in detail.shape[::-1])
    best, block_px = None, 0
    for _ in range(MOST_ROUNDS):
        seen = moving if guess is None else moving.remapped(guess.on_grid(x, y))
        shared = fixed.skin & seen.skin
        block_px = block_px or (BLOCK_PX if shared.sum() >= FEW_BLOCKS * BLOCK_PX**2 else SMALL_BLOCK_PX)
        centres, shifts, tried = _peaks(detail, seen.detail(), shared, block_px)
        agreed = _agreed(centres, shifts, block_px)
        source, target = centres[agreed], (centres + shifts)[agreed]
        if guess is not None:
            target = guess(target)
        source, target, guess = _without_misfits(source, target, aligned)
        found = Matches(source, target, tried)
        stalled = best is not None and len(found) <= LEAST_GROWTH * len(best)
        best = found if best is None or len(found) >= len(best) else best
        if guess is None or stalled or LEAST_GROWTH * len(found) >= tried:
            break
    assert best is not None
    return best


def _peaks(fixed: Map, moving: Map, shared: Mask, block_px: int) -> tuple[Points, Points, int]:
    """The centre and shift of each block that has one distinct best match, and how many were tried."""
    rows, columns = (length // block_px for length in fixed.shape)
    share = shared[: rows * block_px, : columns * block_px].reshape(rows, block_px, columns, block_px)
    corners = np.argwhere(share.mean(axis=(1, 3)) >= LEAST_SKIN) * block_px
    if not len(corners):
        return np.empty((0, 2)), np.empty((0, 2)), 0
    padded, side, count = np.pad(moving, REACH_PX), block_px + 2 * REACH_PX, len(corners)
    surfaces = np.array([
        cv2.matchTemplate(
            padded[y : y + side, x : x + side], fixed[y : y + block_px, x : x + block_px], cv2.TM_CCORR
        )
        for y, x in corners.tolist()
    ])  # fmt: skip
    y, x = np.divmod(surfaces.reshape(count, -1).argmax(axis=1), 2 * REACH_PX + 1)
    steps = np.arange(2 * REACH_PX + 1)
    flank = (abs(steps - y[:, None]) <= FLANK_PX)[:, :, None] & (abs(steps - x[:, None]) <= FLANK_PX)[:, None]
    peak, rival = surfaces[np.arange(count), y, x], np.where(flank, 0, surfaces).max(axis=(1, 2))
    inside = (np.minimum(x, y) > 0) & (np.maximum(x, y) < 2 * REACH_PX)
    kept = np.flatnonzero(inside & (rival < RIVAL_SHARE * peak))
    x, y = x[kept], y[kept]
    before, after = (
        np.column_stack([surfaces[kept, y, x + step], surfaces[kept, y + step, x]]) for step in (-1, 1)
    )
    fraction = (after - before) / (2 * np.maximum(2 * peak[kept, None] - before - after, 1e-6))
    return corners[kept, ::-1] + (block_px - 1) / 2, np.column_stack([x, y]) - REACH_PX + fraction, count


def _agreed(centres: Points, shifts: Points, block_px: int) -> Mask:
    apart, unlike = (np.abs(each[:, None] - each) for each in (centres @ (1, 1j), shifts @ (1, 1j)))
    agree = (apart > 0) & (apart <= NEIGHBOUR_BLOCKS * block_px) & (unlike <= AGREEMENT_PX + STRAIN * apart)
    return agree.sum(axis=1) >= LEAST_AGREEING


def _without_misfits(source: Points, target: Points, aligned: bool) -> tuple[Points, Points, Warp | None]:
    while len(source) > LEAST_AGREEING:
        warp = Warp(source, target, BLOCK_PX, aligned)
        if warp.misfit.max() <= MOST_MISFIT:
            return source, target, warp
        kept = warp.misfit <= max(MOST_MISFIT, 0.6 * warp.misfit.max())
        source, target = source[kept], target[kept]
    return source[:0], target[:0], None
