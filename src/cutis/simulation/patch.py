"""An edit of the skin's colour, worked out once and then drawn at any ratio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cutis.arrays import Array
from cutis.simulation.pixels import put


@dataclass(frozen=True)
class Patch:
    """What removing one feature would add to the photo's pixels, as a sum of parts such as single marks."""

    index: Array  # Flat, with no repeats
    # These have an entry for each pixel of each part: its place in `index`, its part, and its (n, 3) levels.
    pixel: Array
    part: Array
    change: Array
    removed: Callable[[float], Array]  # From a ratio to the share of each part that is taken away.

    def levels(self, ratio: float) -> Array:
        """What the ratio adds to each pixel of `index`."""
        share = self.removed(ratio).take(self.part)
        sums = [np.bincount(self.pixel, share * each, len(self.index)) for each in self.change.T]
        return np.rint(np.column_stack(sums))


def add_patch(pixels: Array, patch: Patch, ratio: float, original: Array | None = None) -> None:
    """Draws `patch` in `pixels`. Given the `original`, it shares each pixel with the changes made so far.

    One mark can be detected as two features. The larger change must then apply, and not their sum.
    """
    now = pixels.reshape(-1, 3).take(patch.index, axis=0).astype(np.float32)
    change = patch.levels(ratio)
    if original is not None:
        so_far = now - original.reshape(-1, 3).take(patch.index, axis=0)
        change = (
            np.maximum(np.maximum(change, so_far), 0) + np.minimum(np.minimum(change, so_far), 0) - so_far
        )
    put(pixels, patch.index, (now + change).clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype))
