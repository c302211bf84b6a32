"""Transparent pictures to lay over a photo."""

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask
from cutis.features.kinds import Colour
from cutis.photo.encode import palette_png

WASH_STEPS = 32  # Of opacity. More would only make the page larger.


def tint(amount: Mask | Map, colour: Colour, opacity: float = 1.0) -> bytes:
    """A PNG of one colour, which is as opaque as `amount` is near 1."""
    palette = np.column_stack([[colour] * (WASH_STEPS + 1), np.linspace(0, 255 * opacity, WASH_STEPS + 1)])
    steps = (
        amount.view(np.uint8) * np.uint8(WASH_STEPS) if amount.dtype == bool else np.rint(amount * WASH_STEPS)
    )
    return palette_png(steps.astype(np.uint8), palette)


def edges(labels: Array) -> Mask:
    return cv2.morphologyEx(labels.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
