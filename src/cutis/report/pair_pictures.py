"""Two photos drawn in the earlier one's frame, so that each piece of skin is at the same place in both."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Affine, Array, Rgb
from cutis.face.aligned import MAP_MM, AlignedFace
from cutis.face.surface import NOWHERE
from cutis.visits.carry import CarriedFace, later_positions

LONGEST_PX = 1100
UNSHARED_BRIGHTNESS = 0.45


@dataclass(frozen=True)
class AlignedPair:
    before: Rgb
    after: Rgb
    from_photo: Affine  # From the earlier photo's pixels to these
    mm_per_px: float


def aligned_pair(baseline: AlignedFace, later: CarriedFace) -> AlignedPair:
    """Whatever is not skin in both photos is dimmed."""
    mm_per_px = min(max(baseline.mm_per_px, max(baseline.skin.shape) * MAP_MM / LONGEST_PX), MAP_MM)
    then, now = baseline.view(mm_per_px), later.view(mm_per_px)
    zoom = MAP_MM / mm_per_px

    def enlarged(image: Array) -> Array:
        to_view = np.array([[zoom, 0, (zoom - 1) / 2], [0, zoom, (zoom - 1) / 2]])
        return cv2.warpAffine(image, to_view, then.size, borderMode=cv2.BORDER_REPLICATE)

    on_map = later_positions(later, baseline)
    # A median closes the slits that a mouth or an eye leaves where it opens.
    filled = np.where(
        on_map > NOWHERE, on_map, cv2.merge([cv2.medianBlur(each, 5) for each in cv2.split(on_map)])
    )
    positions = (enlarged(filled) + 0.5) * zoom - 0.5
    after = cv2.remap(now.rgb, positions, None, cv2.INTER_CUBIC)  # type: ignore[call-overload]
    theirs = cv2.remap(later.skin, on_map, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    shared = enlarged(((baseline.skin > 0.5) & (theirs > 0.5)).astype(np.float32))[..., None]
    light = UNSHARED_BRIGHTNESS + (1 - UNSHARED_BRIGHTNESS) * shared
    return AlignedPair(
        then.rgb * light, after.clip(0, 1) * light, cv2.invertAffineTransform(then.to_photo), mm_per_px
    )
