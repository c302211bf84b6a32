"""The network for wrinkles: its scenes, its target, and its labels on real faces."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import SQUARE, Array, Map
from cutis.face import anatomy
from cutis.face.view import SkinView
from cutis.features.classical import filter_score
from cutis.features.encoding import local_contrast
from cutis.features.model import Output
from cutis.features.skeleton import skeleton
from cutis.synthetic import lesions
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.scene import LINE_WIDTH_MM, Mark, record
from cutis.training.shipped import review
from cutis.training.shipped.anatomy import NOSE_WINGS, anatomical_fit, around, with_eyelids
from cutis.training.shipped.scenes import Scene, dilate_mm, draw_clutter, draw_count
from cutis.training.shipped.sources import Source, Sources, pack_label, select_faces
from cutis.training.shipped.task import Predict, Task

COARSEST_PHOTO = 0.85  # In mm per pixel.
LINE_PLAINNESS = ((0.1, 0.65), (0.15, 1.0))  # By the ridge filter's score.
DOUBTFUL_RIDGE, DEEP_RIDGE = 0.45, 0.68
FAINTEST_LINE, PLAIN_LINE = 0.1, 0.3
LASH_TIPS_MM = 2.0
GRAIN_WINDOW_MM, MOST_FORKS = 6.0, 7  # Lines fork less often than this; the skin's grain is a net.
LINED_FACE_MM = 600.0  # Of line. The face of a young adult has about 200.
# A line's length times its mean score: a long faint line is as sure as a short plain one.
SURE_LINE_MM, DOUBTFUL_LINE_MM = 2.6, 1.3


def _draw(rng: Generator, view: SkinView) -> list[Mark]:
    if rng.random() < 0.08:  # In a close-up, lines may lie anywhere and run any way.
        view = replace(view, landmarks=None)
    return [
        *lesions.draw_texture(rng, view, rng.uniform(0.2, 1)),
        *draw_wrinkles(rng, view, int(rng.integers(6, 32)) * (rng.random() < 0.7), rng.uniform(0.7, 1.4)),
        *lesions.draw_acne(rng, view, draw_count(rng, view, 0.15, 0.5, 5)),
        *lesions.draw_spots(rng, view, draw_count(rng, view, 0.15, 0.5, 8)),
        *draw_clutter(rng, view),
    ]


def _supervise(scene: Scene, output: Output) -> tuple[Map, Map]:
    rendered = record(scene.view, scene.marks, "wrinkles").astype(np.float32)
    target, weight = scene.with_real_labels(output, rendered)
    return target * _line_plainness(scene.painted), weight


def _line_plainness(view: SkinView) -> Map:
    ridges = filter_score("wrinkles", local_contrast(view.rgb, view.skin, view.mm_per_px), view)
    nearby = cv2.GaussianBlur(cv2.dilate(ridges, SQUARE), (0, 0), 0.6 / view.mm_per_px)
    return np.interp(nearby, *LINE_PLAINNESS).astype(np.float32)


def _faces(sources: Sources) -> list[Source]:
    faces = select_faces(sources(TASK.mm_per_px), COARSEST_PHOTO)
    return [
        replace(face, stored=with_eyelids(face.stored)) for face in faces if face.stored.landmarks is not None
    ]


def _photos(sources: Sources) -> list[Source]:
    return [doubt_ridges(face) for face in _faces(sources)]


def _label_photos(sources: Sources, predict: Predict, sheets: Path) -> list[Source]:
    labelled = [propose_lines(face, predict) for face in _faces(sources)]
    labelled.sort(key=lambda source: -int(source.labels["wrinkles"][..., 0].sum()))
    review.write_mask_sheets(sheets, "wrinkles", labelled, 400)
    return review.accepted(labelled, TASK.name)


def doubt_ridges(source: Source) -> Source:
    """`source` with every dark ridge that could be a wrinkle set aside."""
    view = source.view()
    score = _ridges(view, DOUBTFUL_RIDGE)
    doubt = dilate_mm(score * anatomical_fit(score, view) > DOUBTFUL_RIDGE, 0.6, view)
    return replace(source, labels={"wrinkles": pack_label(np.zeros_like(score), doubt)})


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
    doubt = dilate_mm(doubt, 0.8, view) & (distance_mm > LINE_WIDTH_MM)
    return replace(source, labels={"wrinkles": pack_label(target, doubt)})


def _ridges(view: SkinView, faintest: float) -> Map:
    score = filter_score("wrinkles", local_contrast(view.rgb, view.skin, view.mm_per_px), view)
    return score * ((score > faintest) & dilate_mm(view.skin, 1.0, view))


TASK = Task(
    "wrinkles",
    ("wrinkles",),
    thresholds={"wrinkles": 0.45},
    mm_per_px=0.4,
    widths=(16, 32, 64, 96),
    draw=_draw,
    supervise=_supervise,
    photos=_photos,
    label=_label_photos,
    coarsest_camera=0.7,
    steps=(3500, 10000),
    photo_repeats=1,
    harshness=0.6,
    upright=True,
    scene_px=320,
    patch_px=128,
    batch=8,
)
