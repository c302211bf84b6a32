"""The network for wrinkles and folds: its scenes, its target, and its labels on real faces."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import SQUARE, Array, Map, Mask
from cutis.face import anatomy
from cutis.face.view import SkinView
from cutis.features.classical import filter_score
from cutis.features.encoding import local_contrast
from cutis.features.line_zones import fold_zones, line_zone
from cutis.features.model import Output
from cutis.features.skeleton import skeleton
from cutis.synthetic import lesions
from cutis.synthetic.clutter import draw_combed_hair, draw_fringe, draw_sheen
from cutis.synthetic.fields import log_uniform
from cutis.synthetic.lines import draw_soft_folds, draw_wrinkles
from cutis.synthetic.scene import LINE_WIDTH_MM, Mark, Texture, record
from cutis.synthetic.shapes import Stroke
from cutis.training.shipped import review
from cutis.training.shipped.anatomy import anatomical_fit, around
from cutis.training.shipped.scenes import Scene, dilate_mm, draw_clutter, draw_count
from cutis.training.shipped.sources import Source, Sources, pack_label, select_faces
from cutis.training.shipped.task import Predict, Task

COARSEST_PHOTO = 0.85  # In mm per pixel.
LINE_PLAINNESS = ((0.1, 0.6), (0.15, 1.0))  # The target's height, by the ridge filter's score.
BROAD = 2.2  # The ridge filter finds soft folds when its scales are this much wider.
MISTAKE_WEIGHT = 3.0  # Hair, lid creases and edges are rare, and would otherwise be unlearnt slowly.
HAIR_WEIGHT = 5.0  # One strand across a smooth forehead can outweigh all of its wrinkles.

ENLARGEMENT = 4 / 3
DOUBTFUL_RIDGE, DEEP_RIDGE = 0.45, 0.68
FAINTEST_LINE, PLAIN_LINE = 0.1, 0.3
GRAIN_MM = 3.0
GRAIN_SCORES = ((0.25, 0.5), (0.0, 0.85))  # By how crowded lines are, the score that one needs to stand out.
# A line's evidence is its length times its mean score, so a long faint line is as sure as a short plain one.
# On a smooth face most faint proposals are hair or grain, and on a lined face most are real. These give the
# evidence that a line needs, by the face's total evidence on the skin that a smile does not fold.
FACE_EVIDENCE_MM = (15.0, 90.0)
SURE_LINE_MM, DOUBTFUL_LINE_MM = (4.0, 2.4), (2.5, 1.2)
SURE_FOLD_MM = 9.0
SQUINT_MM = 16.0
HIGH_FOREHEAD = [109, 10, 338]  # The top of the mesh
LOWER_LID_MM = 3.0  # Nearer to the eye, a line is lashes or the lid's crease. Farther down it is in doubt.
UNPLACED_EDGE_MM = 12.0


def _draw(rng: Generator, view: SkinView) -> list[Mark]:
    if rng.random() < 0.08:  # In a close-up, lines may lie anywhere and run any way.
        view = replace(view, landmarks=None)
    return [
        *lesions.draw_texture(rng, view, rng.uniform(0.2, 1.1)),
        # Few of the photographs show dark skin, on which glints and noise stand out more.
        Texture(melanin=rng.uniform(0.1, 0.45) * (rng.random() < 0.3)),
        *draw_wrinkles(rng, view, int(rng.integers(6, 32)) * (rng.random() < 0.6), rng.uniform(0.7, 1.4)),
        *draw_soft_folds(rng, view, int(rng.integers(3))),
        *lesions.draw_acne(rng, view, draw_count(rng, view, 0.2, 0.5, 10)),
        *lesions.draw_spots(rng, view, draw_count(rng, view, 0.15, 0.5, 8)),
        *draw_combed_hair(rng, view, int(log_uniform(rng, 2, 40)) * (rng.random() < 0.6)),
        *draw_fringe(rng, view, int(log_uniform(rng, 3, 16)) * (rng.random() < 0.6)),
        *(draw_sheen(rng, view) if rng.random() < 0.5 else []),
        *draw_clutter(rng, view),
    ]


def _supervise(scene: Scene, output: Output) -> tuple[Map, Map]:
    rendered = record(scene.view, scene.marks, "wrinkles").astype(np.float32)
    target, weight = scene.with_real_labels(output, rendered)
    if "mistakes" in scene.real:
        weight = weight * (1 + (MISTAKE_WEIGHT - 1) * scene.real["mistakes"][..., 0] * (1 - target))
    on_hair = _rendered_hair(scene) & ~dilate_mm(target > 0, 0.8, scene.view)
    weight = np.where(on_hair, HAIR_WEIGHT * weight, weight)
    ridges = np.maximum(*_ridges(scene.painted))
    nearby = cv2.GaussianBlur(cv2.dilate(ridges, SQUARE), (0, 0), 0.6 / scene.view.mm_per_px)
    return target * np.interp(nearby, *LINE_PLAINNESS).astype(np.float32), weight


def _rendered_hair(scene: Scene) -> Mask:
    """Hair and frames, with the skin just beside them, which looks like a dark line next to a fair hair."""
    strands = [mark for mark in scene.marks if isinstance(mark, Stroke) and mark.cover]
    centres = np.zeros(scene.view.skin.shape, np.uint8)
    cv2.polylines(centres, [strand.path.round().astype(np.int32) for strand in strands], False, 1)
    return dilate_mm(centres > 0, 0.8, scene.view)


def _ridges(view: SkinView) -> tuple[Map, Map]:
    """The ridge filter's scores for fine lines and for broad ones."""
    contrast = local_contrast(view.rgb, view.skin, view.mm_per_px)
    broad = filter_score("wrinkles", contrast, replace(view, mm_per_px=view.mm_per_px / BROAD))
    return filter_score("wrinkles", contrast, view), broad


def _photos(sources: Sources) -> list[Source]:
    faces = select_faces(sources(TASK.mm_per_px), COARSEST_PHOTO)
    return [_doubt_ridges(face) for face in faces if face.stored.landmarks is not None]


def _doubt_ridges(source: Source) -> Source:
    """`source` with every dark ridge that could be a wrinkle left out of the loss."""
    view = source.view()
    score = _ridges(view)[0] * line_zone(view)
    doubt = dilate_mm(
        score * anatomical_fit(score * (score > DOUBTFUL_RIDGE), view) > DOUBTFUL_RIDGE, 0.6, view
    )
    return replace(source, labels={"wrinkles": pack_label(np.zeros_like(score), doubt)})


def _label_photos(sources: Sources, predict: Predict, sheets: Path) -> list[Source]:
    faces = review.accepted(select_faces(sources(TASK.mm_per_px), COARSEST_PHOTO), TASK.name)
    labelled = [label_lines(face, _agreed_score(face.view(), predict)) for face in faces]
    labelled.sort(key=lambda source: -int(source.labels["wrinkles"][..., 0].sum()))
    review.write_mask_sheets(sheets, "wrinkles", labelled, 400)
    return labelled


def _agreed_score(view: SkinView, predict: Predict) -> Map:
    """A wrinkle is found whether or not the face is enlarged. Grain and hair often are not."""
    rgb, skin = (
        cv2.resize(image, None, fx=ENLARGEMENT, fy=ENLARGEMENT, interpolation=cv2.INTER_CUBIC).clip(0, 1)
        for image in (view.rgb, view.skin.astype(np.float32))
    )
    enlarged = predict(replace(view, rgb=rgb, skin=skin > 0.5))["wrinkles"]
    return np.sqrt(predict(view)["wrinkles"] * cv2.resize(enlarged, view.size, interpolation=cv2.INTER_AREA))


def label_lines(source: Source, score: Map) -> Source:
    """Corrects the first network's `score` by anatomy. What it marked wrongly is labelled `mistakes`."""
    view = source.view()
    if view.landmarks is None:
        # These are young people in profile, and their lines are nearly all hair, ears, lids and jaws.
        sure = np.zeros(score.shape, bool)
        doubt = plausible = (score > FAINTEST_LINE) & ~dilate_mm(~view.skin, UNPLACED_EDGE_MM, view)
    else:
        sure, doubt, plausible = _follow_anatomy(score, view)
    distance_mm = cv2.distanceTransform((~sure).view(np.uint8), cv2.DIST_L2, 3) * view.mm_per_px
    target = np.clip((LINE_WIDTH_MM / 2 - distance_mm) / view.mm_per_px + 0.7, 0, 1)
    doubt = dilate_mm(doubt, 0.8, view) & (distance_mm > LINE_WIDTH_MM)
    mistakes = dilate_mm(score > FAINTEST_LINE, 0.4, view) & ~dilate_mm(plausible | sure, 1.2, view)
    labels = {
        "wrinkles": pack_label(target, doubt),
        "mistakes": pack_label(mistakes.astype(np.float32), doubt),
    }
    return replace(source, labels=labels)


def _follow_anatomy(score: Map, view: SkinView) -> tuple[Mask, Mask, Mask]:
    """The centres of sure lines, what is in doubt, and all that could be a wrinkle by its course."""
    assert view.landmarks is not None
    zone, nasolabial = line_zone(view) > 0.5, fold_zones(view)["nasolabial_fold"] > 0.5
    near_eyes = around(view, anatomy.EYES, SQUINT_MM)  # Real lines are crowded here.
    fitting = score * anatomical_fit(score, view) * (near_eyes | ~_is_grain(score * zone, view))
    evidence_mm = _evidence_mm(fitting * zone, view)
    is_high = np.arange(len(score))[:, None] < view.landmarks[HIGH_FOREHEAD, 1].mean()
    at_rest = ~(nasolabial | is_high | near_eyes)
    face_mm = fitting[at_rest & (evidence_mm > SURE_LINE_MM[0])].sum() * view.mm_per_px
    is_lined = face_mm > FACE_EVIDENCE_MM[1]
    if not is_lined:  # Wrinkles reach the top of the forehead last, and fine hair grows there.
        fitting, evidence_mm = fitting * ~is_high, evidence_mm * ~is_high
    sure, doubt = (
        evidence_mm > np.interp(face_mm, FACE_EVIDENCE_MM, needed)
        for needed in (SURE_LINE_MM, DOUBTFUL_LINE_MM)
    )
    # A line may run on past the edge of the zone, except into the lashes and the upper lid.
    fringe = dilate_mm(zone, 2.5, view) & ~zone & ~around(view, anatomy.EYES, LOWER_LID_MM)
    doubt |= (fitting > FAINTEST_LINE) & fringe

    # The first network misses soft folds, and the deepest furrows of old faces.
    broad = _ridges(view)[1]
    broad *= (broad > np.where(nasolabial, DOUBTFUL_RIDGE, DEEP_RIDGE)) & zone & (nasolabial | is_lined)
    broad *= anatomical_fit(broad, view)
    doubt |= (broad > DOUBTFUL_RIDGE) & ~dilate_mm(sure, 2.0, view)
    soft_folds = _evidence_mm(broad * (broad > DOUBTFUL_RIDGE) * nasolabial, view) > SURE_FOLD_MM
    sure |= soft_folds & ~dilate_mm(sure, 4.0, view)
    return sure, doubt, (fitting > FAINTEST_LINE) & (zone | fringe)


def _is_grain(score: Map, view: SkinView) -> Mask:
    """Shiny skin and combed hair look like many lines side by side, none of which stands out."""
    crowding = cv2.GaussianBlur(np.minimum(score, PLAIN_LINE) / PLAIN_LINE, (0, 0), GRAIN_MM / view.mm_per_px)
    return cv2.dilate(score, SQUARE) < np.interp(crowding, *GRAIN_SCORES)


def _evidence_mm(score: Map, view: SkinView) -> Array:
    """On the centre of each line in `score`, that line's evidence."""
    smooth, around_it = (cv2.GaussianBlur(score, (0, 0), mm / view.mm_per_px) for mm in (0.25, 1.2))
    centres = skeleton(smooth > np.maximum(around_it, FAINTEST_LINE))
    # Lines are cut where they fork, so that a net of short ones does not add up.
    forks = centres & (cv2.boxFilter(centres.view(np.uint8), -1, (3, 3), normalize=False) > 3)
    lines: Array = cv2.connectedComponents((centres & ~forks).view(np.uint8))[1]
    evidence = np.bincount(lines.ravel(), (score * (centres & ~forks)).ravel()).astype(np.float32)[lines]
    return cv2.dilate(evidence, SQUARE) * centres * view.mm_per_px


TASK = Task(
    "wrinkles",
    ("wrinkles",),
    thresholds={"wrinkles": 0.42},
    mm_per_px=0.4,
    detection_mm_per_px=0.34,  # The finest zoom of its scenes. It separates crow's feet better there.
    widths=(16, 32, 64, 96),
    draw=_draw,
    supervise=_supervise,
    photos=_photos,
    label=_label_photos,
    coarsest_camera=0.7,
    steps=(3500, 3500),
    learning_rates=(5e-3, 2e-3),
    photo_repeats=2,
    harshness=0.8,
    upright=True,
    scene_px=320,
    patch_px=128,
    batch=8,
)
