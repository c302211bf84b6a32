"""A face in one channel, as it is compared with another photo of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask

BAND_PX = (0.6, 2.2)  # Pores and freckles pass. Shading, which moves with the light, does not.
CONTRAST_PX = 5.0  # Contrast is evened out over this, so that one lesion or glint cannot outweigh a block.
LEAST_CONTRAST = 0.002  # In log units: about half a step of 8 bits.


@dataclass(frozen=True)
class Picture:
    """The logarithm of the green channel, in which both blood and melanin show."""

    values: Map
    skin: Mask

    def remapped(self, positions: Array) -> "Picture":
        values = cv2.remap(self.values, positions, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        skin = cv2.remap(self.skin.view(np.uint8), positions, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]
        return Picture(values, cv2.erode(skin, SQUARE) > 0)

    def resized(self, zoom: float) -> "Picture":
        values, share = (
            cv2.resize(
                each, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
            )
            for each in (self.values * self.skin, self.skin.astype(np.float32))
        )
        return Picture(values / share.clip(1e-3), share > 0.9)

    def detail(self, band_px: tuple[float, float] = BAND_PX, contrast_px: float = CONTRAST_PX) -> Map:
        """One band at even contrast, and zero off the skin."""
        weight = self.skin.astype(np.float32)

        def mean(image: Map, sigma_px: float) -> Map:
            size = (2 * round(2.5 * sigma_px) + 1,) * 2
            total, share = (cv2.GaussianBlur(each, size, sigma_px) for each in (image * weight, weight))
            return total / (share + np.float32(1e-6))

        band = (mean(self.values, band_px[0]) - mean(self.values, band_px[1])) * weight
        # Two box filters make nearly a Gaussian, at a cost that does not grow with its width.
        box = (round(contrast_px * 6**0.5) | 1,) * 2
        energy, share = (cv2.blur(cv2.blur(each, box), box) for each in (band * band, weight))
        return band / np.sqrt(energy.clip(0) / (share + np.float32(1e-3)) + np.float32(LEAST_CONTRAST**2))
