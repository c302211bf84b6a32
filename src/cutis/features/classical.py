"""The papers' baselines: difference of Gaussians, colour blobs and Hessian ridges."""

from collections.abc import Sequence

import cv2
import numpy as np

from cutis.arrays import Array, Map
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.encoding import local_contrast, skin_mean
from cutis.features.kinds import POSTPROCESS_VERSION, Feature, rivals_of
from cutis.features.postprocess import to_detection

MM_PER_PX: dict[Feature, float] = {"pores": 0.1, "acne": 0.3, "spots": 0.3, "wrinkles": 0.3}
# The filter response that scores one half, in the units of `log_colour`.
HALF_SCORE: dict[Feature, float] = {"pores": 0.1, "acne": 0.35, "spots": 0.3, "wrinkles": 0.12}
# Each gave the best score on the tuning half of its set: `python benchmarks/detection.py thresholds`.
THRESHOLDS: dict[Feature, float] = {"pores": 0.45, "acne": 0.6, "spots": 0.65, "wrinkles": 0.7}
RIM_MM = 1.5  # The filters would take the dark rim of a face, an eye or a nostril for a feature.
PORE_SIGMAS_MM = (0.1, 0.25)
ACNE_SIGMAS_MM = (0.8, 2.5)
SPOT_SIGMAS_MM = (0.6, 1.2)
LINE_SIGMAS_MM = (0.4, 0.8)


class ClassicalDetector:
    """Finds features with fixed filters on log colour. It needs no weights."""

    name = f"classical-{POSTPROCESS_VERSION}"
    features = tuple(THRESHOLDS)

    def mm_per_px(self, feature: Feature) -> float:
        return MM_PER_PX[feature]

    def detect(self, view: SkinView, features: Sequence[Feature]) -> dict[Feature, Detection]:
        contrast = local_contrast(view.rgb, view.skin, view.mm_per_px)
        inside = cv2.distanceTransform(view.skin.view(np.uint8), cv2.DIST_L2, 3) > RIM_MM / view.mm_per_px
        needed = {each for feature in features for each in (feature, *rivals_of(feature))}
        scores = {feature: filter_score(feature, contrast, view) * inside for feature in needed}
        found = {}
        for feature in features:
            rivals = [(scores[each], THRESHOLDS[each]) for each in rivals_of(feature)]
            found[feature] = to_detection(
                feature, scores[feature], view, THRESHOLDS[feature], hard=True, rivals=rivals
            )
        return found


def filter_score(feature: Feature, contrast: Array, view: SkinView) -> Map:
    """From 0 to 1, given the view's `local_contrast`."""
    response = np.maximum(_response(feature, contrast, view), 0)
    return response / (response + HALF_SCORE[feature])


def _response(feature: Feature, contrast: Array, view: SkinView) -> Map:
    lightness, redness, yellowness = contrast
    if feature == "pores":
        return _difference_of_gaussians(-lightness, view, PORE_SIGMAS_MM)
    if feature == "acne":
        return _difference_of_gaussians(redness, view, ACNE_SIGMAS_MM)
    if feature == "spots":
        # Melanin darkens and yellows; blood darkens and reddens.
        brown = (yellowness - lightness - redness / 2) / 2
        return np.maximum.reduce([_curvatures(brown, view, sigma)[1] for sigma in SPOT_SIGMAS_MM]) * 3
    curvatures = (_curvatures(-lightness, view, sigma) for sigma in LINE_SIGMAS_MM)
    return np.maximum.reduce([across - np.abs(along) for across, along in curvatures])


def _difference_of_gaussians(image: Map, view: SkinView, sigmas_mm: tuple[float, float]) -> Map:
    centre, surround = (skin_mean(image, view.skin, sigma / view.mm_per_px) for sigma in sigmas_mm)
    return centre - surround


def _curvatures(image: Map, view: SkinView, sigma_mm: float) -> tuple[Map, Map]:
    """The larger and the smaller downward curvature: both high on a blob, one on a ridge."""
    sigma = sigma_mm / view.mm_per_px
    smooth = cv2.GaussianBlur(image, (0, 0), sigma)
    xx, yy, xy = (
        cv2.Sobel(smooth, cv2.CV_32F, *orders, scale=-(sigma**2) / 4) for orders in ((2, 0), (0, 2), (1, 1))
    )
    mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    return mean + spread, mean - spread
