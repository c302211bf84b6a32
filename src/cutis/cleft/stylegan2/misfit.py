"""Sets aside what a small generator misses in every normal face, so that what is left is the anomaly.

Pictures here show the nose-and-mouth window, at the standard skin colour. The constants were chosen on
held-out faces, each with and without a rendered gap.
"""

import cv2
import numpy as np

from cutis.arrays import SQUARE, Map, Rgb
from cutis.cleft.frame import SIDE_MM

LIGHT_MM = 4.8  # Differences broader than this are light and colour.
ALONG_LIPS_MM = (
    3.6  # Differences that run sideways further than this are the lips' edges, slightly misplaced.
)
OUTLIER = 4.0  # Times the face's own typical difference. Larger ones have little say in the corrections.
LEAST_SUPPORT = (
    0.1  # Where all is outlier, as inside a wide cleft, this lets the corrections fade to nothing.
)
TYPICAL_MISFIT = 0.015
# A face that is drawn twice as badly all over has its differences divided by 2 to this power.
# At 0.25 dark faces scored 0.6 SD above light ones, and at 1 they scored 0.8 SD below.
OWN_MISFIT_POWER = 0.6
UPPER_LIP_MM = (17.0, 13.0)  # Half of the width and height within which differences count in full
ELSEWHERE = 0.2  # Nostrils, teeth and the corners of the mouth are missed in most normal faces.
LIGHTER = 0.35  # So are highlights.
MIRRORED = 0.5  # A difference that the other side has too is divided by 1 plus this.
PATCH_MM = 1.2


def _size(difference: Rgb) -> Map:
    return np.sqrt(np.square(difference).mean(axis=2))


def typical_misfit(target: Rgb, drawn: Rgb) -> float:
    """The mean difference in the middle. The largest tenth, which may be an anomaly, is capped."""
    margin = len(target) // 6
    sizes = _size(target - drawn)[margin:-margin, margin:-margin]
    return max(float(np.minimum(sizes, np.quantile(sizes, 0.9)).mean()), 0.2 * TYPICAL_MISFIT)


def corrected(drawn: Rgb, target: Rgb) -> Rgb:
    """`drawn` with the target's broad colour and light, and with its level edges."""
    px_per_mm = len(drawn) / SIDE_MM
    for across_mm, down_mm in ((LIGHT_MM, LIGHT_MM), (ALONG_LIPS_MM, 0.01)):
        difference = target - drawn
        say = 1 / (1 + np.square(_size(difference) / (OUTLIER * typical_misfit(target, drawn))))[..., None]
        weighted = np.dstack([difference * say, say])
        smooth = cv2.GaussianBlur(weighted, (0, 0), across_mm * px_per_mm, sigmaY=down_mm * px_per_mm)
        support = smooth[..., 3:]
        drawn = drawn + smooth[..., :3] * support / (np.square(support) + LEAST_SUPPORT)
    return drawn


def heat_weights(drawn: Rgb, target: Rgb) -> Map:
    """What the squared difference counts for at each place: less where normal faces differ too."""
    steps_mm = ((np.arange(len(drawn), dtype=np.float32) + 0.5) / len(drawn) - 0.5) * SIDE_MM
    x, y = np.meshgrid(steps_mm / UPPER_LIP_MM[0], steps_mm / UPPER_LIP_MM[1])
    place = ELSEWHERE + (1 - ELSEWHERE) * np.exp(-(x**4) - y**4)
    sign = np.where((target - drawn).mean(axis=2) > 0, LIGHTER, 1)
    own = (TYPICAL_MISFIT / typical_misfit(target, drawn)) ** OWN_MISFIT_POWER
    patches = cv2.GaussianBlur(_size(target - drawn) * sign, (0, 0), PATCH_MM * len(drawn) / SIDE_MM) + 1e-6
    one_sided = patches / (patches + MIRRORED * cv2.dilate(patches[:, ::-1], SQUARE))
    return np.square(place * sign * one_sided * own).astype(np.float32)


def contrast_weights(even: Rgb, own: Rgb) -> Map:
    """Makes a difference at the photo's `own` contrast count as it does at the `even` one."""
    return np.square((_size(even) + 1e-4) / (_size(own) + 1e-4)).astype(np.float32)
