"""Acne is scored by Hayashi's grades. Most adults have none, so percentiles would call one pimple severe."""

import math
from bisect import bisect_left
from collections.abc import Mapping

from cutis.face.regions import REGIONS
from cutis.measures.acne import HAYASHI_LIMITS
from cutis.scores.scales import Scale

PAIRED = [region.removeprefix("left_") for region in REGIONS if region.startswith("left_")]
# Hayashi counts no comedones. Five are taken as one inflamed lesion, or comedonal acne would score 100.
LESION_WEIGHTS = {"inflamed_count": 1.0, "comedone_count": 0.2}
# The bands `mild` and `moderate` end where the grades of those names do, allowing for rounding.
ACNE_SCALE = Scale((1, HAYASHI_LIMITS[0] + 0.5, HAYASHI_LIMITS[1] + 0.5), (92, 59.5, 39.5), {}, people=0)


def lesions_on_worse_half(regions: Mapping[str, Mapping[str, float]], has_landmarks: bool) -> float:
    """The weighted count, kept within the limits of the face's grade so that the band agrees with it."""
    inflamed = _on_worse_half(regions, {"inflamed_count": 1.0}, has_landmarks)
    grade = round(regions["face"].get("acne_grade", bisect_left(HAYASHI_LIMITS, inflamed)))
    fewest, most = (0, *(each + 1 for each in HAYASHI_LIMITS))[grade], (*HAYASHI_LIMITS, math.inf)[grade]
    return min(max(_on_worse_half(regions, LESION_WEIGHTS, has_landmarks), fewest), most)


def _on_worse_half(
    regions: Mapping[str, Mapping[str, float]], weights: Mapping[str, float], has_landmarks: bool
) -> float:
    """Those of the middle regions are shared between the halves. Without landmarks, all are on one side."""
    lesions = {
        region: sum(weight * values.get(name, 0) for name, weight in weights.items())
        for region, values in regions.items()
    }
    if not has_landmarks:
        return lesions["face"]
    left, right = (sum(lesions.get(f"{side}_{part}", 0) for part in PAIRED) for side in ("left", "right"))
    return (lesions["face"] + abs(left - right)) / 2
