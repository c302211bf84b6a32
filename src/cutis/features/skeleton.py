"""Centre lines of a mask, by Guo and Hall's parallel thinning (Comm. ACM 32(3), 1989).

scikit-image has the same algorithm, but importing it would nearly double the time that cutis takes to load.
"""

import numpy as np

from cutis.arrays import Array, Mask

# A pixel's neighbours as (down, right), anticlockwise from the east. Each is one bit of its code.
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def _removable(side: int) -> Array:
    """For each neighbourhood code, whether the pass that works from `side` removes the pixel."""
    ring = np.roll((np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool), -side, axis=1)
    edges, corners = ring[:, 0::2], ring[:, 1::2]
    next_edges = np.roll(edges, -1, axis=1)
    keeps_connection = (~edges & (corners | next_edges)).sum(axis=1) == 1
    neighbours = np.minimum((edges | corners).sum(axis=1), (corners | next_edges).sum(axis=1))
    is_exposed = ~((ring[:, 1] | ring[:, 2] | ~ring[:, 7]) & ring[:, 0])
    return keeps_connection & (neighbours >= 2) & (neighbours <= 3) & is_exposed


PASSES = (_removable(0), _removable(4))


def skeleton(mask: Mask) -> Mask:
    """Lines one pixel wide with the connections of `mask`. The cost follows the marked area."""
    padded = np.ascontiguousarray(np.pad(mask.astype(bool), 1))
    pixels = padded.reshape(-1).view(np.uint8)
    steps = [down * padded.shape[1] + right for down, right in NEIGHBOURS]
    marked = np.flatnonzero(padded)
    while True:
        before = marked.size
        for removable in PASSES:
            codes = np.zeros(marked.size, np.uint8)
            for bit, step in enumerate(steps):
                codes |= pixels[marked + step] << bit
            removed = removable[codes]
            pixels[marked[removed]] = 0
            marked = marked[~removed]
        if marked.size == before:
            return padded[1:-1, 1:-1].copy()
