"""From a face and its normalised version to a heat map and a score."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, Rgb
from cutis.cleft.frame import NormalisedPair, distance_outside, region
from cutis.cleft.options import Scoring
from cutis.errors import needs_extra

# The error that rounding to 8 bits leaves. It is added to the mean, so a perfect match has a finite score.
ERROR_FLOOR = 1 / 255**2 / 12
STANDARD_LEVEL, DARKEST_LEVEL = 0.5, 0.08
SSIM_WINDOW_MM = 1.2  # The Gaussian's standard deviation
SSIM_CONSTANTS = (0.01**2, 0.03**2)
PEAK_SMOOTHING_MM = 1.0


@dataclass(frozen=True, eq=False)
class Score:
    heat: Map  # Zero outside the mask
    mask: Mask
    error: float  # The mean heat, with `ERROR_FLOOR`
    peak: Array  # x and y of the hottest place, in the heat map's pixels

    @property
    def normality(self) -> float:
        """The paper's score."""
        return -math.log(self.error)

    @property
    def severity(self) -> float:
        """A natural logarithm: 0 if nothing was redrawn, and an increase of 1 is 2.7 times the error."""
        return math.log(self.error / ERROR_FLOOR)


def score(pair: NormalisedPair, photo_size: tuple[int, int], scoring: Scoring, device: str = "cpu") -> Score:
    """Scores a pair. Padding counts as free of error, so that a tighter crop cannot raise a score."""
    whole = region(scoring.mask, pair.placement, pair.window, pair.pixels)
    mask = whole & (distance_outside(photo_size, pair.window, pair.pixels) == 0)
    pictures = [pair.original, pair.normalised]
    if scoring.even_exposure:
        gain = exposure_gain(pair.normalised, region("mouth", pair.placement, pair.window, pair.pixels))
        pictures = [each * gain for each in pictures]
    heat = heat_map(pictures[0], pictures[1], pair.mm_per_px, scoring, device) * mask
    if pair.weights is not None:
        heat *= pair.weights
    smooth = cv2.GaussianBlur(heat, (0, 0), PEAK_SMOOTHING_MM / pair.mm_per_px)
    peak = np.array(cv2.minMaxLoc(smooth, mask.view(np.uint8))[3], float)
    return Score(heat, mask, float(heat.sum(dtype=float) / whole.sum()) + ERROR_FLOOR, peak)


def exposure_gain(picture: Rgb, mask: Mask) -> float:
    """The gain that brings the skin to a standard brightness, whatever its tone and the exposure."""
    return STANDARD_LEVEL / max(float(np.quantile(to_ycbcr(picture)[mask, 0], 0.7)), DARKEST_LEVEL)


def heat_map(original: Rgb, normalised: Rgb, mm_per_px: float, scoring: Scoring, device: str = "cpu") -> Map:
    pictures = [to_ycbcr(each) if scoring.colour == "ycbcr" else each for each in (original, normalised)]
    if scoring.erosion == "images":
        pictures = [erode(each, scoring.erosion_mm / mm_per_px) for each in pictures]
    one, other = pictures
    if scoring.heat_map == "pse":
        heat = np.square(one - other).mean(axis=2)
    elif scoring.heat_map == "ssim":
        heat = np.maximum(1 - structural_similarity(one, other, SSIM_WINDOW_MM / mm_per_px), 0) / 2
    else:
        with needs_extra("stylegan2"):
            from cutis.cleft.stylegan2.perceptual import load_lpips

            heat = load_lpips(device).map(one, other)
    return erode(heat, scoring.erosion_mm / mm_per_px) if scoring.erosion == "heat" else heat


def to_ycbcr(picture: Rgb) -> Array:
    """ITU-R BT.601 at full range, with the colour differences centred on 0.5."""
    return cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb).take([0, 2, 1], axis=2)


def erode(image: Array, width_px: float) -> Array:
    """The least value in a square around each pixel."""
    return cv2.erode(image, np.ones((max(round(width_px), 1),) * 2, np.uint8))


def structural_similarity(one: Array, other: Array, window_px: float) -> Map:
    """SSIM (Wang et al., 2004) of each pixel, averaged over the channels.

    scikit-image cuts its Gaussian window shorter and treats borders differently, so its values would not
    match the rating scales that teams have fitted. The tests compare the two.
    """

    def local(values: Array) -> Array:
        return cv2.GaussianBlur(values, (0, 0), window_px)

    # Variances are small differences of large numbers.
    one, other = one.astype(float), other.astype(float)
    mean_one, mean_other = local(one), local(other)
    product, squares = mean_one * mean_other, mean_one**2 + mean_other**2
    covariance, variances = local(one * other) - product, local(one**2 + other**2) - squares
    light, contrast = SSIM_CONSTANTS
    alike = (2 * product + light) * (2 * covariance + contrast) / ((squares + light) * (variances + contrast))
    return alike.mean(axis=2).astype(np.float32)
