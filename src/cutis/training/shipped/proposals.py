"""Labels for the real features in the training photos. They are all model-labelled.

Left unlabelled, real features would teach a network to mark only what looks rendered. In the first
phase, filters set them aside as doubtful. In the second, the first network proposes labels, which
anatomy and a review correct.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from cutis.arrays import SQUARE, Array, Map, Mask
from cutis.face import anatomy
from cutis.face.view import SkinView
from cutis.features.classical import filter_score
from cutis.features.encoding import local_contrast
from cutis.features.kinds import LESIONS, Feature
from cutis.features.peaks import find_lesions
from cutis.features.skeleton import skeleton
from cutis.photo.encode import to_uint8
from cutis.synthetic.scene import LINE_WIDTH_MM
from cutis.training.centres import centre_map
from cutis.training.shipped.anatomy import NOSE_WINGS, anatomical_fit, around
from cutis.training.shipped.review import Verdict
from cutis.training.shipped.sources import Source

Predict = Callable[[SkinView], dict[str, Map]]

DOUBTFUL_RIDGE, DEEP_RIDGE = 0.45, 0.68
DOUBTFUL_LESION = 0.3
REVIEWED_HEIGHT = 0.9
LESION_REACH_MM = 1.5  # Beyond its radius.
FALSE_LESIONS_MM = 3.0
USUAL_RADIUS_MM = 1.2
FAINTEST_LINE, PLAIN_LINE = 0.1, 0.3
LASH_TIPS_MM = 2.0
GRAIN_WINDOW_MM, MOST_FORKS = 6.0, 7  # Lines fork less often than this; the skin's grain is a net.
LINED_FACE_MM = 600.0  # Of line. The face of a young adult has about 200.
# A line's length times its mean score: a long faint line is as sure as a short plain one.
SURE_LINE_MM, DOUBTFUL_LINE_MM = 2.6, 1.3
SURE_PORE = (0.15, 0.45)  # The scores between which a real pore's target rises from 0 to 1.


def doubt_ridges(source: Source) -> Source:
    """`source` with every dark ridge that could be a wrinkle set aside."""
    view = source.view()
    score = _ridges(view, DOUBTFUL_RIDGE)
    doubt = _grown(score * anatomical_fit(score, view) > DOUBTFUL_RIDGE, 0.6, view)
    return replace(source, labels={"wrinkles": _label(np.zeros_like(score), doubt)})


def propose_lines(source: Source, predict: Predict) -> Source:
    """Long lines that follow the face's anatomy are wrinkles.

    The review found three kinds of error too common to mend one by one: lashes, the grain of shiny
    skin, and deep lines missed on old faces.
    """
    view = source.view()
    score = predict(view)["wrinkles"] * (view.skin & ~around(view, anatomy.EYES, LASH_TIPS_MM))
    score *= anatomical_fit(score, view)
    centres = skeleton(score > np.maximum(cv2.GaussianBlur(score, (0, 0), 1 / view.mm_per_px), FAINTEST_LINE))
    forks = centres & (cv2.boxFilter(centres.view(np.uint8), -1, (3, 3), normalize=False) > 3)
    window = (round(GRAIN_WINDOW_MM / view.mm_per_px),) * 2
    is_grain = cv2.boxFilter(forks.view(np.uint8), -1, window, normalize=False) > MOST_FORKS
    centres &= ~is_grain | (score > PLAIN_LINE)

    lines: Array = cv2.connectedComponents(centres.view(np.uint8))[1]
    evidence_mm = np.bincount(lines.ravel(), (score * centres).ravel())[lines] * view.mm_per_px
    sure, doubt = evidence_mm > SURE_LINE_MM, evidence_mm > DOUBTFUL_LINE_MM
    if np.count_nonzero(sure) * view.mm_per_px > LINED_FACE_MM:
        ridges = _ridges(view, DEEP_RIDGE)
        doubt |= (ridges > 0) & ~around(view, [NOSE_WINGS, anatomy.LIPS, *anatomy.EYES], LASH_TIPS_MM)
    distance_mm = cv2.distanceTransform((~sure).view(np.uint8), cv2.DIST_L2, 3) * view.mm_per_px
    target = np.clip((LINE_WIDTH_MM / 2 - distance_mm) / view.mm_per_px + 0.7, 0, 1)
    doubt = _grown(doubt, 0.8, view) & (distance_mm > LINE_WIDTH_MM)
    return replace(source, labels={"wrinkles": _label(target, doubt)})


def _ridges(view: SkinView, faintest: float) -> Map:
    score = filter_score("wrinkles", local_contrast(view.rgb, view.skin, view.mm_per_px), view)
    return score * ((score > faintest) & _grown(view.skin, 1.0, view))


def propose_pores(source: Source, predict: Predict) -> Source:
    target = np.interp(predict(source.view())["pores"], SURE_PORE, (0, 1))
    return replace(source, labels={"pores": _label(target, np.zeros(target.shape, bool))})


def propose_lesions(source: Source, predict: Predict) -> dict[Feature, Array]:
    """The x, y, radius and score of whatever may be acne or a spot."""
    view = source.view()
    maps = predict(view)
    return {
        feature: find_lesions(
            maps[f"{feature}_centres"], view.skin, view.mm_per_px, DOUBTFUL_LESION, maps[feature], hard=True
        ).lesions
        for feature in LESIONS
    }


def label_lesions(source: Source, proposed: dict[Feature, Array], verdicts: Sequence[Verdict]) -> Source:
    """A reviewed mark is what the review says. Other proposals are left in doubt, except where the
    review found them nearly always wrong: at the eyes, nostrils and lips, and the edge of the hair.
    """
    view = source.stored
    to_view = cv2.invertAffineTransform(view.to_photo)
    places = np.reshape([(*(to_view @ (verdict.x, verdict.y, 1)), 0) for verdict in verdicts], (-1, 3))
    places[:, 2] = USUAL_RADIUS_MM / view.mm_per_px
    kinds = np.array([verdict.kind for verdict in verdicts], str)
    reviewed = _discs(places[kinds != "unsure"], view)
    is_wrong = _grown(~view.skin, FALSE_LESIONS_MM, view)
    if view.landmarks is not None:
        is_wrong |= around(view, [NOSE_WINGS, anatomy.LIPS, *anatomy.EYES], FALSE_LESIONS_MM)
    labels = {}
    for feature in LESIONS:
        target = REVIEWED_HEIGHT * centre_map(places[kinds == feature], view.skin.shape, view.mm_per_px)
        doubt = _discs(proposed[feature], view) & ~(reviewed | is_wrong) | _discs(
            places[kinds == "unsure"], view
        )
        labels[f"{feature}_centres"] = _label(target, doubt)
    return replace(source, labels=labels)


def _discs(lesions: Array, view: SkinView) -> Mask:
    discs = np.zeros(view.skin.shape, np.uint8)
    for x, y, radius in lesions[:, :3].tolist():
        cv2.circle(
            discs, (round(x), round(y)), round(radius + LESION_REACH_MM / view.mm_per_px), 1, cv2.FILLED
        )
    return discs > 0


def _grown(mask: Mask, by_mm: float, view: SkinView) -> Mask:
    return cv2.dilate(mask.view(np.uint8), SQUARE, iterations=round(by_mm / view.mm_per_px)) > 0


def _label(target: Map, doubt: Mask) -> Array:
    return to_uint8(np.dstack([target, doubt]).astype(np.float32))
