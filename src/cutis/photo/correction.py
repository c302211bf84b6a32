"""The colour correction that brings a chart's patches to their published values."""

from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Mask, Rgb
from cutis.photo.chart_values import chart_model, published_patches
from cutis.photo.colour import delta_e, linear_to_lab, mix_channels, to_linear, to_srgb

# Cameras add contrast or take it away; phone photos of charts needed exponents of 0.8 to 1.05.
EXPONENT_RANGE = (0.6, 1.5)
SKIN_PATCHES = [0, 1]
SKIN_WEIGHT = 4.0  # No matrix fits every patch exactly, so the skin patches count for more.


@dataclass(frozen=True, eq=False)
class Correction:
    """A power and then a 3 x 3 matrix, on linear sRGB."""

    exponent: float
    matrix: Array

    def __call__(self, rgb: Rgb) -> Rgb:
        return to_srgb(self.linear(rgb))

    def linear(self, rgb: Rgb) -> Array:
        return mix_channels(to_linear(rgb) ** self.exponent, self.matrix)


def fit_correction(patches: Array, used: Mask, edition: str) -> tuple[Correction, Array]:
    """Fits a correction to the `used` patches among 24 in sRGB. Also returns each one's delta E 2000."""
    from scipy.optimize import minimize_scalar

    weights = used.astype(np.float64)
    weights[SKIN_PATCHES] *= SKIN_WEIGHT
    linear = to_linear(patches).astype(np.float64).reshape(24, 1, 3)

    def fitted(exponent: float) -> cv2.ccm.ColorCorrectionModel:
        model = chart_model(linear**exponent, edition)
        model.setRGB(False)  # True would swap red and blue first.
        model.setLinearization(cv2.ccm.LINEARIZATION_IDENTITY)
        model.setSaturatedThreshold(0, 1)
        model.setWeightsList(weights.reshape(24, 1))
        model.compute()
        return model

    best = minimize_scalar(
        lambda value: fitted(value).getLoss(), bounds=EXPONENT_RANGE, options={"xatol": 0.002}
    )
    model = fitted(best.x)
    correction = Correction(float(best.x), model.getColorCorrectionMatrix().T.copy())
    errors = np.zeros(24)
    reference = published_patches(edition)[used]
    errors[used] = delta_e(linear_to_lab(correction.linear(patches[used])), linear_to_lab(reference))
    return correction, errors
