"""The network for acne and spots: its scenes, its targets, and its labels on real photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from cutis.arrays import Array, Map, Mask
from cutis.face import anatomy
from cutis.face.view import SkinView
from cutis.features.kinds import LESIONS, Feature
from cutis.features.lesions import excess_redness, find_lesions
from cutis.features.model import Output
from cutis.files import write_csv
from cutis.synthetic import lesions
from cutis.synthetic.lines import draw_wrinkles
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import Mark, Texture, record, record_lesions
from cutis.synthetic.shapes import Blobs
from cutis.training.centres import centre_map
from cutis.training.shipped import review
from cutis.training.shipped.anatomy import NOSE_WINGS, around
from cutis.training.shipped.scenes import Scene, dilate_mm, draw_clutter, draw_count, plainness
from cutis.training.shipped.sources import Source, Sources, pack_label, select_closeups, select_faces
from cutis.training.shipped.task import Predict, Task

COARSEST_PHOTO = 0.62  # In mm per pixel.
PEAK_WEIGHT = 4.0  # Centres are rare, and would otherwise be learnt slowly.
FAR_FROM_LESION_WEIGHT = 0.005  # A lesion's area matters only once its centre has been found.
SPOT_PLAINNESS = (0.9, 0.025, 0.25)
ACNE_PLAINNESS = ((0.0, 0.1), (0.8, 1.0))  # By its blood: experts pass over many of the pale lesions.
DOUBTFUL_LESION = 0.3
REVIEWED_HEIGHT = 0.9
SURE_SCORE, SURE_REDNESS = 0.45, 0.09
FALSE_ACNE = "false_acne"  # A label that marks the real skin which the first network took for acne.
FALSE_ACNE_WEIGHT = 3.0
MOST_REPEATS = 6
LESION_REACH_MM = 1.5  # Beyond its radius.
FALSE_LESIONS_MM = 3.0
USUAL_RADIUS_MM = 1.2
LESIONS_REVIEWED = 360  # Of each feature, strongest first.
LESION_TILE_PX, LESION_ZOOM = 36, 3


def _draw(rng: Generator, view: SkinView) -> list[Mark]:
    return [
        *lesions.draw_texture(rng, view),
        # Few of the photographs show dark skin, on which glints and noise stand out more.
        Texture(melanin=rng.uniform(0.1, 0.4) * (rng.random() < 0.3)),
        *draw_pores(rng, view, rng.uniform(0.1, 0.4) * (rng.random() < 0.35)),
        *lesions.draw_acne(rng, view, draw_count(rng, view, 0.85, 2, 14)),
        *lesions.draw_flat_marks(rng, view, draw_count(rng, view, 0.75, 3, 35)),
        *(lesions.draw_redness(rng, view) if rng.random() < 0.35 else []),
        *lesions.draw_swellings(rng, view, draw_count(rng, view, 0.6, 2, 15)),
        *lesions.draw_raised_moles(rng, view, int(rng.integers(3))),
        *lesions.draw_goosebumps(rng, view, draw_count(rng, view, 0.35, 15, 120)),
        *lesions.draw_spots(rng, view, draw_count(rng, view, 0.7, 1, 10)),
        *draw_wrinkles(rng, view, 10 * (rng.random() < 0.1)),
        *draw_clutter(rng, view),
    ]


def _supervise(scene: Scene, output: Output) -> tuple[Map, Map]:
    view = scene.view
    feature = next(name for name in LESIONS if output.startswith(name))
    if output == feature:
        target, weight = scene.with_real_labels(output, record(view, scene.marks, feature).astype(np.float32))
        return target, weight * np.maximum(
            dilate_mm(target > 0.5, 1.5, view), np.float32(FAR_FROM_LESION_WEIGHT)
        ) / 2
    heights = np.concatenate([np.empty(0), *map(_height, scene.blobs(feature))])
    centres = centre_map(record_lesions(view, scene.marks, feature), view.skin.shape, view.mm_per_px, heights)
    target, weight = scene.with_real_labels(output, centres)
    if feature == "acne" and FALSE_ACNE in scene.real:
        weight *= 1 + FALSE_ACNE_WEIGHT * scene.real[FALSE_ACNE][..., 0] * ~dilate_mm(target > 0.1, 1.0, view)
    return target, weight * (1 + PEAK_WEIGHT * target)


def _height(blobs: Blobs) -> Array:
    if blobs.feature == "acne":
        return np.interp(blobs.each("blood"), *ACNE_PLAINNESS)
    return plainness(blobs, *SPOT_PLAINNESS)


def _photos(sources: Sources) -> list[Source]:
    return select_faces(sources(TASK.mm_per_px), COARSEST_PHOTO)


def _label_photos(sources: Sources, predict: Predict, sheets: Path) -> list[Source]:
    photos = _photos(sources) + select_closeups(sources(TASK.mm_per_px))
    found = [(source, propose_lesions(source, predict)) for source in photos]
    for feature in LESIONS:
        _write_sheets(
            sheets, feature, [(source, each[feature]) for source, each in found if not source.is_generated]
        )
    verdicts = review.read_verdicts()
    labelled = [label_lesions(source, each, verdicts[source.name]) for source, each in found]
    # A photo with more labelled marks is drawn on more often.
    repeated = [each for each in labelled for _ in range(1 + min(len(each.focus), MOST_REPEATS))]
    return review.accepted(repeated, TASK.name)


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


def label_lesions(
    source: Source, proposed: dict[Feature, Array], verdicts: Sequence[review.Verdict]
) -> Source:
    """Labels a photo's real marks from the network's proposals and the review's verdicts.

    A reviewed mark is what the review says. Of the other proposals, the review found three groups to be
    nearly always the same. Those at the eyes, nostrils, lips and hairline are wrong. So is acne on generated
    faces, which have moles, glints and creases but no pimples. Strong, red acne on photographs is right.
    The rest are left out of the loss.
    """
    view = source.view()
    to_view = cv2.invertAffineTransform(view.to_photo)
    places = np.reshape([(*(to_view @ (verdict.x, verdict.y, 1)), 0) for verdict in verdicts], (-1, 3))
    places[:, 2] = USUAL_RADIUS_MM / view.mm_per_px
    kinds = np.array([verdict.kind for verdict in verdicts], str)
    reviewed = _discs(places[kinds != "unsure"], view)
    is_wrong = dilate_mm(~view.skin, FALSE_LESIONS_MM, view)
    if view.landmarks is not None:
        is_wrong |= around(view, [NOSE_WINGS, anatomy.LIPS, *anatomy.EYES], FALSE_LESIONS_MM)
    labels, focus = {}, [places[kinds != "unsure", :2]]
    for feature in LESIONS:
        marks, sure = proposed[feature], places[kinds == feature]
        x, y = marks[:, :2].round().astype(int).T
        is_open = ~reviewed[y, x]
        is_false = is_open & (is_wrong[y, x] | (feature == "acne" and source.is_generated))
        if feature == "acne":
            is_sure = is_open & (marks[:, 3] > SURE_SCORE) & (excess_redness(view)[y, x] > SURE_REDNESS)
            is_sure &= ~is_false
            sure, is_open = np.vstack([sure, marks[is_sure, :3]]), is_open & ~is_sure
            labels[FALSE_ACNE] = pack_label(_discs(marks[is_false], view) * 1.0, np.zeros_like(view.skin))
            focus.append(marks[is_sure | is_false, :2])
        target = REVIEWED_HEIGHT * centre_map(sure, view.skin.shape, view.mm_per_px)
        doubt = _discs(np.vstack([marks[is_open & ~is_false, :3], places[kinds == "unsure"]]), view)
        labels[f"{feature}_centres"] = pack_label(target, doubt)
    return replace(source, labels=labels, focus=np.vstack(focus))


def _discs(lesions: Array, view: SkinView) -> Mask:
    discs = np.zeros(view.skin.shape, np.uint8)
    for x, y, radius in lesions[:, :3].tolist():
        cv2.circle(
            discs, (round(x), round(y)), round(radius + LESION_REACH_MM / view.mm_per_px), 1, cv2.FILLED
        )
    return discs > 0


def _write_sheets(folder: Path, feature: Feature, proposals: Sequence[tuple[Source, Array]]) -> None:
    """Numbered crops of the strongest proposals, and a table of them to correct and add to the verdicts."""
    every = [(source, lesion) for source, lesions in proposals for lesion in lesions[:6]]
    strongest = sorted(every, key=lambda each: -each[1][3])[:LESIONS_REVIEWED]
    crops = [
        cv2.getRectSubPix(source.stored.rgb, (LESION_TILE_PX,) * 2, lesion[:2].tolist())
        for source, lesion in strongest
    ]
    tiles = [
        cv2.resize(crop, None, fx=LESION_ZOOM, fy=LESION_ZOOM, interpolation=cv2.INTER_CUBIC)
        for crop in crops
    ]
    review.write_sheets(folder, feature, tiles, columns=10, rows=9)
    rows = [
        (source.name, feature, *source.stored.photo_points(lesion[:2]).round().astype(int))
        for source, lesion in strongest
    ]
    write_csv(folder / f"{feature}.csv", ("photo", "kind", "x", "y"), rows)


TASK = Task(
    "lesions",
    ("acne", "acne_centres", "spots", "spots_centres"),
    thresholds={"acne": 0.39, "spots": 0.24},
    mm_per_px=0.3,
    widths=(32, 64, 80, 96),
    draw=_draw,
    supervise=_supervise,
    photos=_photos,
    label=_label_photos,
    coarsest_camera=0.6,
    steps=(17000, 3000),
    learning_rates=(5e-3, 2e-3),
    photo_repeats=1,
    scene_px=128,
    steadiness=(4, 8, 8, 28),  # More for acne would favour flat red marks, which are steadier than glints.
    batch=8,
)
