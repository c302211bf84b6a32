"""Reads a feature's score map in the way that suits the feature."""

from cutis.arrays import Map
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.kinds import Feature
from cutis.features.marks import find_lines, find_pores
from cutis.features.peaks import find_lesions


def to_detection(
    feature: Feature,
    score: Map,
    view: SkinView,
    threshold: float,
    extent: Map | None = None,
    hard: bool = False,
) -> Detection:
    """Marks `feature` on the skin where `score` passes `threshold`.

    Lesions and lines near it count in part, unless `hard`. `extent` scores the area of lesions.
    """
    if feature == "pores":
        return find_pores(score, view.skin, view.mm_per_px, threshold)
    if feature == "wrinkles":
        return find_lines(score, view.skin, view.mm_per_px, threshold, hard)
    return find_lesions(score, view.skin, view.mm_per_px, threshold, extent, hard)
