"""Turns a score map into a detection, in the way that suits the feature's shape."""

from collections.abc import Iterable

from cutis.arrays import Map
from cutis.face.view import SkinView
from cutis.features.detection import Detection
from cutis.features.dots import find_pores
from cutis.features.kinds import Feature, kind_of
from cutis.features.lesions import excess_redness, find_lesions
from cutis.features.lines import find_lines


def to_detection(
    feature: Feature,
    score: Map,
    view: SkinView,
    threshold: float,
    extent: Map | None = None,
    hard: bool = False,
    rivals: Iterable[tuple[Map, float]] = (),
) -> Detection:
    """Marks `feature` on the skin where `score` passes `threshold`.

    Marks near it count in part, unless `hard`. `extent` and `rivals` are for lesions: see
    `find_lesions`.
    """
    shape = kind_of(feature).shape
    if shape == "dots":
        return find_pores(score, view.skin, view.mm_per_px, threshold, hard)
    if shape == "lines":
        return find_lines(score, view, threshold, hard)
    redness = excess_redness(view) if kind_of(feature).is_acne else None
    return find_lesions(score, view.skin, view.mm_per_px, threshold, extent, hard, rivals, redness)
