"""Which part of a normalised picture is scored."""

import cv2
import numpy as np

from cutis.arrays import Mask, Points
from cutis.cleft.frame import Placement, face_points_mm
from cutis.face import anatomy
from cutis.face.window import Window, transform

# Half of the outline of the nose's wings and tip and of both lips, from the centre of the window.
_HALF_MM = np.array([(9, -29), (21, -20), (24, -6), (31, 7), (31, 16), (18, 26)], float)
MOUTH_OUTLINE_MM = np.vstack([_HALF_MM, _HALF_MM[::-1] * (-1, 1)])
EYE_RADII_MM = (21, 12)  # Lids and lashes too: no generator draws their reflections.
SUBPIXEL_BITS = 4


def region(name: str, placement: Placement, window: Window, pixels: int) -> Mask:
    """The "mouth" and nose, the "face" without its eyes, or with "none", everything."""

    def filled(outline_mm: Points) -> Mask:
        corners = np.rint(placement.to_pixels(outline_mm, window, pixels) * 2**SUBPIXEL_BITS).astype(np.int32)
        return cv2.fillPoly(np.zeros((pixels, pixels), np.uint8), [corners], 1, shift=SUBPIXEL_BITS) > 0

    if name == "none":
        return np.ones((pixels, pixels), bool)
    if name == "mouth":
        return filled(MOUTH_OUTLINE_MM)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    eye = np.column_stack([np.cos(angles), np.sin(angles)]) * EYE_RADII_MM
    eyes_mm = (
        transform(cv2.invertAffineTransform(placement.window.axes()), placement.eyes) * placement.mm_per_px
    )
    return filled(face_points_mm(anatomy.OUTLINE)) & ~filled(eyes_mm[0] + eye) & ~filled(eyes_mm[1] + eye)
