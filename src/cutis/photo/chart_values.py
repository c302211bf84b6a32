"""The published colours of the 24-patch ColorChecker, whose pigments changed in November 2014."""

from functools import cache

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.errors import UsageError

CURRENT, BEFORE_2014 = EDITIONS = ("current", "before-2014")

# X-Rite's L*a*b* under D50, row by row from dark skin to black. OpenCV has the earlier ones.
CURRENT_LAB = np.array(
    [
        *([37.54, 14.37, 14.92], [64.66, 19.27, 17.50], [49.32, -3.82, -22.54]),
        *([43.46, -12.74, 22.72], [54.94, 9.61, -24.79], [70.48, -32.26, -0.37]),
        *([62.73, 35.83, 56.50], [39.43, 10.75, -45.17], [50.57, 48.64, 16.67]),
        *([30.10, 22.54, -20.87], [71.77, -24.13, 58.19], [71.51, 18.24, 67.37]),
        *([28.37, 15.42, -49.80], [54.38, -39.72, 32.27], [42.43, 51.05, 28.62]),
        *([81.80, 2.67, 80.41], [50.63, 51.28, -14.12], [49.57, -29.71, -28.32]),
        *([95.19, -1.03, 2.93], [81.29, -0.57, 0.44], [66.89, -0.75, -0.06]),
        *([50.76, -0.13, 0.14], [35.63, -0.46, -0.48], [20.64, 0.07, -0.46]),
    ]
)


def check_edition(edition: str) -> None:
    if edition not in EDITIONS:
        raise UsageError(f"the chart's edition is {' or '.join(EDITIONS)}, not {edition!r}")


def chart_model(patches: Array, edition: str) -> cv2.ccm.ColorCorrectionModel:
    """OpenCV's model from `patches`, of the shape (24, 1, 3), to the chart's published colours."""
    if edition == BEFORE_2014:
        return cv2.ccm.ColorCorrectionModel(patches, cv2.ccm.COLORCHECKER_MACBETH)
    return cv2.ccm.ColorCorrectionModel(patches, CURRENT_LAB.reshape(24, 1, 3), cv2.ccm.COLOR_SPACE_LAB_D50_2)


@cache
def published_patches(edition: str = CURRENT) -> Array:
    """The chart's 24 reference colours in linear sRGB. OpenCV exposes them only after a fit."""
    model = chart_model(np.random.default_rng(0).uniform(0.1, 0.9, (24, 1, 3)), edition)
    model.compute()
    return model.getRefLinearRGB().reshape(24, 3)
